"""Lists as other tools export them."""

import zipfile

import openpyxl
import pytest

from nightdesk.digest.subscribers import subscriptions


def states(desk):
    return {reader.address[0]: reader.why_stopped or "active" for reader in desk.readers()}


@pytest.mark.parametrize(
    ("heading", "cell", "state"),
    [
        ("Status", "Subscribed", "active"),
        ("Status", "Unsubscribed", "unsubscribed"),
        ("Status", "Hard bounce", "bounced"),
        ("Email Marketing Status", "cleaned", "bounced"),
        ("status", "enabled", "active"),
        ("status", "blocklisted", "unsubscribed"),
        ("status", "disabled", "suspended"),
        ("subscribed_to_emails", "false", "unsubscribed"),
        ("Subscribed", "2024-05-06 10:00:00", "active"),
        ("unsubscribed_at", "2024-05-06T10:00:00Z", "unsubscribed"),
        ("UNSUB_TIME", "25 Mar 2024", "unsubscribed"),
        ("UNSUB_TIME", "45376", "unsubscribed"),
        ("unsubscribed_at", "0000-00-00 00:00:00", "active"),
        ("unsubscribed_at", "", "active"),
        ("email_disabled", "true", "unsubscribed"),
        ("State", "Ohio", "active"),
        ("Status", "pending", None),
        ("Status", "lapsed?", None),
        ("Status", "", None),
        ("Zustand", "unsubscribed", None),
        ("Email Suppressions", "USER_SUPPRESSED", None),
        ("State", "Bounced (hard)", None),
    ],
)
def test_a_status_is_followed_or_else_its_row_is_left_out(desk, heading, cell, state):
    problems = desk.subscribe(f"email,{heading}\na@example.org,{cell}")
    assert (states(desk).get("a"), len(problems)) == (state, state is None)


def test_a_later_export_stops_a_readers_mail_and_none_restarts_it(desk):
    for status, state in ("active", "active"), ("unsubscribed",) * 2, ("active", "unsubscribed"):
        desk.subscribe(f"email,status\na@example.org,{status}")
        assert states(desk) == {"a": state}


def test_mailchimps_zip_file(desk):
    head = "Email Address,First Name,Last Name,Address,EMAIL_TYPE,MEMBER_RATING,OPTIN_TIME"
    files = {
        "cleaned": f"{head},CLEAN_TIME\nc@example.org,,,,html,1,,2025-01-02 03:04:05",
        "nonsubscribed": f"{head}\nn@example.org,,,,html,1,",
        "subscribed": f"{head}\na@example.org,Ada,Quay,1 High St,text,2,2024-01-02 03:04:05",
        "unsubscribed": f"{head},UNSUB_TIME,UNSUB_REASON\nu@example.org,,,,,1,,2025-01-02,SPAM",
    }
    with zipfile.ZipFile(path := desk.home / "export.zip", "w") as archive:
        for status, text in files.items():
            archive.writestr(f"{status}_members_export_1a2b.csv", text)
    found = subscriptions.import_file(desk.project, path)
    assert states(desk) == {"a": "active", "c": "bounced", "u": "unsubscribed"}
    assert [(r.name, r.html) for r in desk.readers() if r.name] == [("Ada Quay", False)]
    assert ["never subscribed" in problem for problem in found.problems] == [True]
    assert found.notes[-1] == "These get no mail: 1 bounced, 1 with no forums, 1 unsubscribed."


def test_a_further_sheet_makes_no_active_reader_unless_it_says_so(desk):
    book = openpyxl.Workbook()
    for title, names in {"Readers": "ab", "Unsubscribed": "bc", "2019": "d"}.items():
        sheet = book.create_sheet(title)
        for cell in ("Email", *(f"{name}@example.org" for name in names)):
            sheet.append([cell])
    book.save(path := desk.home / "readers.xlsx")
    found = subscriptions.import_file(desk.project, path)
    assert states(desk) == {"a": "active", "b": "unsubscribed", "c": "unsubscribed"}
    assert found.problems[-1].startswith('Sheet "2019", row 2: this further sheet does not say')
