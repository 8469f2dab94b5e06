"""Customers of `zolva demo` finish a job in the web chat, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in

pytestmark = pytest.mark.browser


@pytest.fixture
def chat_as(running_demo, open_page):
    def open_chat(customer):
        page = open_page(running_demo.url)
        sign_in(page, "support", running_demo.passwords["support"])
        page.goto(f"/chat/?customer={customer}&agent=support-agent")
        expect(page.get_by_label("Your message")).to_be_editable()
        return page

    return open_chat


@pytest.fixture
def tickets(running_demo):
    with running_demo.client(re.search(r"API key: (\S+)", running_demo.output)[1]) as api:
        yield lambda: [each["id"] for each in api.get("/api/v1/tickets?status=open").json()["results"]]


def write(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")


def choose(page, label):
    page.get_by_role("group", name="Choose an answer").get_by_role("button", name=label).click()


def test_a_customer_disputes_a_payment_from_first_word_to_reference_with_no_ticket(chat_as, tickets):
    before, page = tickets(), chat_as("c6")
    log = page.get_by_role("log")
    write(page, "Hi, there's a payment on my card that I don't recognise")
    choose(page, "Fable Books")
    choose(page, "I did not make it")
    expect(log).to_contain_text("Dispute your payment of ₹640 to Fable Books")
    expect(log).not_to_contain_text("reference")
    choose(page, "Yes, confirm")
    expect(log).to_contain_text("Its reference is DSP-70006A")
    expect(log).to_contain_text("We have put ₹640 back into your account")
    assert tickets() == before


def test_a_visitor_reads_the_code_off_the_fictional_phone_and_sends_money(chat_as, tickets):
    before, page = tickets(), chat_as("c6")
    page.set_viewport_size({"width": 375, "height": 667})
    page.get_by_role("link", name="Chat as a visitor").click()
    expect(page.get_by_label("Customer", exact=True)).to_have_value("visitor")
    expect(page.get_by_label("Your message")).to_be_editable()
    log, phone = page.get_by_role("log"), page.locator("#demo-phone")
    page.get_by_role("button", name="Send 500 to Ravi").click()
    expect(log).to_contain_text("What is the mobile number")
    phone.get_by_role("button", name="+44 7700 900001").click()
    expect(log).to_contain_text("Please type the one-time code")
    text_message = phone.get_by_text("is your Mockbank code")
    expect(text_message).to_be_in_viewport()
    write(page, text_message.inner_text().split()[0])
    choose(page, "Yes, confirm")
    expect(log).to_contain_text("I have sent ₹500 to ravi.example@mockbank")
    assert tickets() == before


def test_a_visitor_asks_about_a_fee_and_sees_the_answer_with_its_source(chat_as):
    page = chat_as("visitor")
    page.get_by_role("button", name="What is the fee at another bank's ATM?").click()
    log = page.get_by_role("log")
    expect(log).to_contain_text("Fee: ₹25")
    source = log.get_by_role("link", name="Fees and charges")
    expect(source).to_have_attribute("href", "https://help.mockbank.example/fees/fees-and-charges")
    expect(log).not_to_contain_text("knowledge/")
