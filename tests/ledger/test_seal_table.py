"""The ledger against a plain model of the seal's rules, under any order of events."""

import tempfile
from collections import defaultdict
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from nullband.ledger import Answer, Ledger
from nullband.ledger.state import FROM_PAGE, FROM_STUDY
from nullband.protocol.label_files import LabelRow
from nullband.protocol.sealing import Import, plan_import, seal_import
from tests.support.studies import Project

cases, labels = st.sampled_from(["c0", "c1", "c2"]), st.sampled_from(["true", "false"])


class Seals(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        project = Project(Path(self.folder.name)).fill(3, rounds={"first": {}})
        project.seal()
        self.round = project.round()
        with self.round.ledger.writing() as entry:
            self.round.freeze_request(entry)
            entry.record("model", model="m", entry="entry", identity={})
        self.history, self.file = defaultdict(list), {}
        self.in_flight, self.asked_at = {}, {}

    def teardown(self):
        self.folder.cleanup()

    def labelled(self, case, label):
        if self.history[case][-1:] != [label]:
            self.history[case].append(label)

    @rule(case=cases, label=labels)
    def seal_on_the_page(self, case, label):
        with self.round.ledger.writing() as entry:
            entry.seal(entry.state.cases[case], label, source=FROM_PAGE)
        self.labelled(case, label)

    @rule(rows=st.dictionaries(cases, labels))
    def import_a_file(self, rows):
        read = {case: LabelRow(label) for case, label in rows.items()}
        seal_import(self.round, plan_import(self.round, read, Import("file", FROM_STUDY, "")))
        for case, label in rows.items():
            if self.file.get(case) != label:
                self.labelled(case, label)
        self.file |= rows

    @rule(case=cases)
    def send_a_request(self, case):
        if self.history[case] and case not in self.asked_at:
            self.in_flight[case] = self.round.state.cases[case].seal, len(self.history[case])

    @precondition(lambda self: self.in_flight)
    @rule()
    def get_its_answer(self):
        case, (seal, self.asked_at[case]) = self.in_flight.popitem()
        with self.round.ledger.writing() as entry:
            entry.answer(entry.state.cases[case], "m", seal, Answer("v", 0.5, "hash"))

    @rule(length=st.integers(1, 60))
    def crash_while_writing(self, length):
        path = self.round.ledger.path
        whole = path.read_bytes()
        whole = whole[: whole.rindex(b"\n") + 1]
        path.write_bytes(whole + whole.splitlines()[-1][:length])
        self.in_flight.clear()

    @invariant()
    def memory_and_disk_follow_the_rules(self):
        for state in (self.round.state, Ledger(self.round.study, "first").read()):
            assert state.answers["m"].keys() == self.asked_at.keys()
            for name, case in state.cases.items():
                history, asked_at = self.history[name], self.asked_at.get(name)
                assert ([case.seal.label] if case.seal else []) == history[-1:]
                assert case.broken == bool(asked_at and len(history) > asked_at)
                assert (case.asked and case.asked.label) == (asked_at and history[asked_at - 1])


TestSeals = Seals.TestCase
TestSeals.settings = settings(max_examples=40, stateful_step_count=25, phases=[Phase.generate])
