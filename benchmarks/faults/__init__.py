"""Faults injected into real fleetweb processes, judged by the simulator's request log."""
