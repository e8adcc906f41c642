"""What an A2A agent says, as that agent's reports. It is the same whether the agent pushes or is asked.

events.py    reads an event of A2A 1.0 or 0.3
reports.py   tells news from a repeat, and writes the envelope
pushes.py    takes a push. `wakes/triggers/a2a` sends to an agent, and follows its tasks
"""
