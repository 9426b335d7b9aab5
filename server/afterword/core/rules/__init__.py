"""The rules of a run's life. Each takes a `Change`, which holds the records and the time, and does no I/O.

A rule that refuses does so before it has changed anything.
"""
