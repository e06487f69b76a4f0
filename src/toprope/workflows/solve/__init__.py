"""Driving an existing agent, in a copy, until its work is READY or somebody else must act."""
