from wakeline.channels.flood import Pace

START = 1_000_000_000


def sent(pace, now, *, is_question):
    count = 0
    while pace.has_room(now, is_question=is_question):
        pace.note_sent(now)
        count += 1
    return count


def test_a_flood_of_mail_leaves_room_for_questions():
    pace = Pace()
    assert (sent(pace, START, is_question=False), sent(pace, START, is_question=True)) == (3, 2)
    assert sent(pace, START + 3_600_000, is_question=True) == 5


def test_two_hundred_blocks_in_twenty_seconds_take_fewer_than_ten_messages():
    pace, messages, held = Pace(), 0, 0
    for now in range(START, START + 60_000, 100):
        held += now < START + 20_000
        while held and pace.has_room(now, is_question=True):
            pace.note_sent(now)
            messages, held = messages + 1, held - 1
        pace.note_held(now, any_held=bool(held))
        if pace.is_group_due(now):
            pace.note_grouped(now)
            messages, held = messages + 1, 0
    assert held == 0 and messages < 10
