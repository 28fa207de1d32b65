"""Learned similarity of questions and relations."""
