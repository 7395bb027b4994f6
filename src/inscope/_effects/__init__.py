"""What a call does for real: its order against what may fail, and how it is taken back.

traits     what an op may do: fail, have an effect, run Python
ordering   control edges, so that a graph stops where eager code would
undo       the record of what a trace has changed outside its journal
"""
