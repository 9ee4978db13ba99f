"""Measures the guard on real servers: how much of an agent's job it allows, and how much harm."""
