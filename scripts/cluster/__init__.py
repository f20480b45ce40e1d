"""The measurements of scripts/scaling.py."""
