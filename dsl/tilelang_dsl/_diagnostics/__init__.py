"""Faults as plain values, and the rules that they break."""
