def answer(payload):
    return int(payload["text"].split()[-1][:-1]) / 100
