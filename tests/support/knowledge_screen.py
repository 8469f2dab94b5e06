"""Shorthand for tests of the Knowledge screen."""

from datetime import timedelta

from bs4 import BeautifulSoup

from agents_app.knowledge.catalogue import today


def in_days(days):
    return today() + timedelta(days=days)


def texts(response, selector):
    found = BeautifulSoup(response.text, "html.parser").select(selector)
    return [" ".join(each.get_text().split()) for each in found]
