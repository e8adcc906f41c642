"""Answering from a phone, with outbound connections only.

    posting.py    any host turns the operator's waking pings into cards, in Redis
    service.py    one host at a time serves the channels, each with a sender and a listener
    sender.py     shows the cards, groups a flood, and updates a message once its question is settled
    listener.py   turns a tap or a reply into the operator's answer, and only then confirms it

To add a service, write a class that fits `base.Channel`, and give it a row in `kinds.KINDS`.
"""
