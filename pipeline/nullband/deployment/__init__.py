"""A policy at work: its inbox, its log of decisions, its queue for people and its alarm."""
