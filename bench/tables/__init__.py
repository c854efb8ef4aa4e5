"""The papers' tables and figures, made from records alone."""
