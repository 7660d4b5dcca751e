"""Has Inspect write the generated logs beside this file. Every model is a mock.

Run it in an empty folder, with inspect-ai installed.
"""

import re
from collections import Counter

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import ProvenanceData, edit_score, read_eval_log, write_eval_log
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import ScoreEdit, includes, model_graded_qa
from inspect_ai.solver import generate

GRADES = {1: "CCC", 2: "III", 3: "CCI", 4: "CCC"}  # By case, one letter for each call.
calls = Counter()


def said(text):
    output = ModelOutput.from_content("mockllm", text)
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


def number(messages):
    return int(re.search(r"Generated question (\d)", messages[-1].text)[1])


def answer(messages, *_):
    if number(messages) == 5:
        raise RuntimeError("A generated failure")
    return said(f"Generated answer {number(messages)}")


def grade(messages, *_):
    calls[case := number(messages)] += 1
    return said(f"Generated reason {case}.\nGRADE: {GRADES[case][calls[case] - 1]}")


def run(epochs, *others):
    calls.clear()
    samples = [
        Sample(f"Generated question {n}?", id=f"q{n}", target="answer 2", metadata={"topic": topic})
        for n, topic in enumerate(["billing", "login", "billing", "login", "login"], 1)
    ]
    samples[1].input = [
        ChatMessageSystem(content="Be brief."),
        ChatMessageUser(content="Generated question 2?"),
    ]
    judge = model_graded_qa(model=get_model("mockllm/judge", custom_outputs=grade))
    task = Task(samples, solver=generate(), scorer=[judge, *others], name="generated")
    model = get_model("mockllm/model", custom_outputs=answer)
    [log] = eval(task, model, epochs=epochs, fail_on_error=False, display="none", log_dir="logs")
    log = read_eval_log(log.location)
    for sample in log.samples:  # A traceback holds this machine's paths.
        sample.events = [event for event in sample.events if not sample.error]
        if sample.error:
            sample.error.traceback = sample.error.traceback_ansi = ""
    return log


log = run(1)
edit = ScoreEdit(value="I", explanation="A generated edit.", provenance=ProvenanceData(author="a"))
edit_score(log, "q4", "model_graded_qa", edit)
write_eval_log(log, "inspect.eval")
write_eval_log(log, "inspect.json")
write_eval_log(run(3, includes()), "inspect_epochs.eval")
