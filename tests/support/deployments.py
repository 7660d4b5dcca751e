"""A deployment of a small generated round, and a person who labels its queue."""

from datetime import timedelta

from nullband.deployment.day import decide_day
from nullband.deployment.deployment import Deployment, today
from nullband.deployment.labelling import CaseLabel, add_labels
from nullband.deployment.status import standing
from nullband.deployment.watching import watch
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.session import Move, Session
from tests.support.policies import certified, certified_together, changed


def day(number):
    return today() - timedelta(400 - number)


def truthful(text):
    return "yes" if "true" in text else "no"


def add_run(log, number, cases):
    """Straight into period 1 of a log. A case is (decision, whether it is an audit, a mark).

    The mark is + for the label true, - for false, s for a skip, and . for nothing.
    """
    with log.writing():
        for place, (decision, audit, mark) in enumerate(cases):
            queued = audit or decision == "review"
            row = log.rows(
                "INSERT INTO decisions (case_id, basis, question, content, decision, audit, "
                "signal, day, run, period, audit_share, place) "
                "VALUES (?1, '', 'question', ?1, ?2, ?3, 0.5, ?4, ?5, 1, 0.05, ?6)",
                *(f"r{number}c{place}", decision, audit, day(number).isoformat(), number),
                place if queued else None,
            ).lastrowid
            if mark != ".":
                log.add_label(row, {"+": "true", "-": "false", "s": None}[mark], "ana")


class Live:
    """The policy accepts odds of 96 and rejects odds of 4, at a target of 0.7. It audits 30%."""

    def __init__(self, project, vendor, entry=(), **settings):
        self.project, self.vendor, self.arrived = project, vendor, 0
        self.certify()
        if entry:
            self.change_policy(lambda content: content["reach"]["entry"].update(entry))
        project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv"} | settings})
        vendor.requests.clear()

    def certify(self):
        certified(self.project, self.vendor.entry(retries=0, price_per_million=1))

    @property
    def deployment(self):
        return Deployment(self.project.study, "live")

    def change_policy(self, change, file="policy.json"):
        changed(self.project.root / file, change)

    def arrive(self, *groups):
        """Replace the inbox. A group is (cases, the model's odds, whether they are true)."""
        cases = [(odds, true) for size, odds, true in groups for _ in range(size)]
        rows = [
            {"id": f"n{number}", "text": f"Note {number} has odds {odds}, and is {true}.".lower()}
            for number, (odds, true) in enumerate(cases, self.arrived)
        ]
        self.arrived += len(rows)
        self.project.save("in.csv", rows)

    def run(self, number, *groups):
        if groups:
            self.arrive(*groups)
        summary = decide_day(self.deployment, day(number))
        watched = watch(self.deployment)
        summary.notes += watched.notes
        summary.problems += watched.problems
        return summary

    def label(self, answer=truthful, most=None, question=None, **options):
        """Gives the cards that were shown. An answer of None skips."""
        shown = []
        with self.deployment.logs(question) as logs:
            session = Session(DeploymentQueue(self.deployment, logs, **options))
            card = session.show(Move())
            while (case := card["case"]) and len(shown) != most:
                shown.append(case)
                label = answer(case["text"])
                move = Move(handle=case["handle"], label=label or "", reason="unclear")
                card = session.label(move) if label else session.skip(move)
        return shown

    def send(self, labels, question=None):
        """As an outside system does. `labels` are by id. Gives how many were new."""
        given = [CaseLabel(case, label, "desk", question) for case, label in labels.items()]
        with self.deployment.logs() as logs:
            return add_labels(logs, given, "api")

    def rows(self, where="1", question=None):
        with self.deployment.about(question)[0].log() as log:
            return list(map(dict, log.rows(f"SELECT * FROM latest WHERE {where} ORDER BY row")))

    @property
    def standing(self):
        watch(self.deployment)
        return standing(self.deployment.questions[0])


class Together(Live):
    """Has the policies urgent.json and spam.json, of one round."""

    def certify(self):
        certified_together(self.project, self.vendor.entry(retries=0, price_per_million=1))
