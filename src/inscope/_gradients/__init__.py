"""Gradients through a graph's loops and branches, as eager code would have them."""
