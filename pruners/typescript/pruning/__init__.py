"""The pruners. Each hands a scope and a want down to the part that is being written.

What is finished they leave to the folds of the package above, which are the judges: a program is
accepted only if those pass each of its statements. Two habits keep the pruners free of dead ends.
A check hangs on the last child of a node, so that it refuses the closing bracket, not what follows.
And where only such a late check would say no, a `union` first offers a narrower alternative that
is sure to pass, such as `return` or `as any`, for the search for a witness to follow.
"""
