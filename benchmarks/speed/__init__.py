"""The jobs that benchmarks/run.py times, their peers, and the stopwatch."""
