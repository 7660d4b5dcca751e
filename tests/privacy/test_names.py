"""Names and street addresses. The sentences here are made up."""

import json
import random
import subprocess
import sys
import time

import pytest

from nullband.privacy.redaction import find_people, redact
from nullband.privacy.streets import find_streets
from tests.support.studies import generated, read_csv

STRUCK = {
    "Dear Ms Reis": "Dear Ms [NAME]",
    "Regards, Ana Reis": "Regards, [NAME]",
    "my name is ana reis": "my name is [NAME]",
    "Hi Oluwaseun,\nIt broke.\n\nBest,\nThandiwe": "Hi [NAME],\nIt broke.\n\nBest,\n[NAME]",
    "From: Xiadani Okonkwo\nSubject: Refund": "From: [NAME]\nSubject: Refund",
    "I met Mark on Monday. Mark it as done.": "I met [NAME] on Monday. Mark it as done.",
    "Siobhan O'Rourke's card, and J. K. Tiwari's": "[NAME]'s card, and [NAME]'s",
    "JOHN SMITH OWES 20": "[NAME] OWES 20",
    "Geachte mevrouw De Wit, ik ben Joost van der Berg.": "Geachte mevrouw [NAME], ik ben [NAME].",
    "Falei com a Sra. Conceição dos Santos ontem.": "Falei com a Sra. [NAME] ontem.",
    "Ask Jen\u200bnifer or Jose\u0301.": "Ask [NAME] or [NAME].",
    "I was helped by Tremaine at the branch.": "I was helped by [NAME] at the branch.",
    "Het pakket van Sanne de Groot is kwijt.": "Het pakket van [NAME] is kwijt.",
    "It went to 904 Quarry Forks Apt. 221.": "It went to [ADDRESS].",
    "Ship to 48 Willow Bend, Austin, TX 78701 today": "Ship to [ADDRESS] today",
    "We moved to 7 The Spinney, Reading RG1 4PS.": "We moved to [ADDRESS].",
    "Stuur het naar Lindenring 63, 4223 AF Zwartsluis.": "Stuur het naar [ADDRESS].",
    "Naar Lindenring 63\n4223 AF Zwartsluis": "Naar [ADDRESS]",
    "We moved to 7 The Spinney, Reading RG14PS.": "We moved to [ADDRESS].",
    "48 Cedar Ridge": "[ADDRESS]",
    "12 Mill Lane": "[ADDRESS]",
    "Rua das Flores 7": "[ADDRESS]",
    "Send it to 221B Baker Street, London NW1 6XE by May.": "Send it to [ADDRESS] by May.",
    "at 500 N. Oak Ave, Apt 3, Salem, OR 97301. It is late": "at [ADDRESS]. It is late",
    "Moro na Av. da Liberdade, 110, 1250-146 Lisboa.": "Moro na [ADDRESS].",
    "Ik woon op Kerkstraat 12a, 1017 GC Amsterdam.": "Ik woon op [ADDRESS].",
    "Write to PO Box 12.": "Write to [ADDRESS].",
}
KEPT = [
    "Dear Customer, the bill will come in May. Thanks, Support Team",
    "I hope you can mark the page. Don't grant it.",
    "My name is misspelled, and the file name is foobar.",
    "It is a 2 hour drive to Paris, and the 500 GB drive took 200 ms. Retry it.",
    "We have 20 Office licences and 3 Test Suite runs, order 48213.",
    "Refund Requested For Damaged Item",
    "I paid Netflix with PayPal on my iPhone in New York.",
    "Não recebi a encomenda e quero o reembolso.",
    "Ik ben mijn pas kwijt en wil dan een nieuwe. Hij is onderweg 3 dagen.",
    "[EMAIL] and [NAME] at [ADDRESS]",
]
PEOPLE = [
    *("Emily Carter", "Rui Figueiredo", "Femke van Dijk", "Priyanka Venkataraman", "Wei Zhang"),
    *("Chukwuma Adeyemi", "Agnieszka Wójcik", "Mohammed Al-Farsi", "Bill Young", "Yuki Tanaka"),
    *("Sean McAllister", "Ingrid Lindqvist", "Helen Brown", "Dmitri Volkov", "Nguyen Thanh"),
]
SENTENCES = [
    "The parcel for {whole} never came.",
    "{whole} opened the account in 2019.",
    "Could you put {first} on the booking?",
    "Hello {first}, your order is on its way.",
    "{first} said that it was fixed.",
    "Please forward this to Dr. {last}.",
    "It still fails.\n\nKind regards,\n{whole}",
    "The card belongs to my sister {first}.",
    "Approved by {whole}, Finance.",
    "Why has {whole} not replied?",
]


@pytest.mark.parametrize("text", STRUCK)
def test_it_is_struck_unless_names_are_kept(text):
    assert redact(text) == STRUCK[text]
    assert redact(text, people=None) == text.replace("1250-146", "[PHONE]")


@pytest.mark.parametrize("text", KEPT)
def test_ordinary_words_stay(text):
    assert redact(text) == text


def share_struck(cases):
    gone = [word not in redact(text).split() for text, words in cases for word in words]
    return sum(gone) / len(gone)


def test_names_in_cased_sentences():
    gone = []
    for person in PEOPLE:
        first, last = person.split(" ", 1)
        for sentence in SENTENCES:
            text = sentence.format(whole=person, first=first, last=last)
            gone += [word not in redact(text) for word in person.split() if word in text]
    assert sum(gone) / len(gone) >= 0.95


@pytest.mark.parametrize(("kind", "least"), [("name", 0.6), ("address", 0.7)])
def test_support_chats_in_lower_case(shared, kind, least):
    turns = map(json.loads, (shared / "spans/chat_names.jsonl").read_text().splitlines())
    assert share_struck((turn["text"], turn[kind]) for turn in turns) >= least


def test_few_words_of_everyday_requests_are_struck(shared):
    texts = [row["text"] for row in read_csv(shared / "clinc_scope/cases.csv")]
    assert share_struck((text, text.split()) for text in texts) <= 0.01


def test_the_quick_look_for_a_street_passes_over_no_address():
    pieces = """12 7b 1012 1012AB 62704 2nd IL NW1 6XE SW1A1AA Oak oak Salem the van da R. r. Apt
        flat - st Dr way Way PARK Kerkstraat Dorpsweg no. #4 PO Box"""
    rng, found = random.Random(0), 0
    for _ in range(10_000):
        gaps = rng.choices([" ", ", ", "", "\n"], [4, 1, 1, 1], k=rng.randint(2, 7))
        text = "".join(rng.choice(pieces.split()) + gap for gap in gaps)
        streets = set(find_streets(text))
        assert streets <= set(find_people(text)), text
        found += bool(streets)
    assert found > 200


def test_plain_rows_are_not_read_word_by_word(monkeypatch):
    monkeypatch.delattr("nullband.privacy.names._Reading")
    monkeypatch.delattr("nullband.privacy.streets._patterns")
    assert not any(find_people(row["text"]) for row in generated(100))


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    ["Ana ", "A. ", "de ", "a-", "Xy", "12 Mill ", "rua ", "1 road ", "Dear ", "e\u0301", " "],
)
def test_time_is_linear(piece):
    def seconds(repeats):
        start = time.process_time()
        find_people(f"Ana road {piece * repeats}1")
        return time.process_time() - start

    seconds(1)
    assert seconds(20_000) < 30 * seconds(2_000) + 0.05


@pytest.mark.slow
def test_importing_reads_no_list():
    code = """import sys, nullband.privacy.lexicon as lists
assert not lists.lexicon.cache_info().currsize and "mimesis" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
