"""What each call becomes: rewritten, handled, left to a library, replayed or refused."""
