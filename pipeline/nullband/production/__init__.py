"""Certified cutoffs at run time: deciding by them, writing them, and watching them."""
