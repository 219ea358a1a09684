"""Binds what a right-hand side asks to be learned: a plain model, a procedure or a learner."""
