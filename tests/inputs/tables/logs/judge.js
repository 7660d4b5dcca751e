// A generated judge for promptfoo.yaml. It calls nothing.
const VERDICTS = { 1: [1, 1, 1], 2: [0, 0, 0], 3: [1, 1, 0], 4: [1, 1, 1] };
const calls = {};

module.exports = class {
  id = () => "generated-judge";

  async callApi(prompt) {
    const n = prompt.match(/Generated question (\d)/)[1];
    if (!VERDICTS[n]) return { error: "A generated failure" };
    calls[n] = (calls[n] ?? 0) + 1;
    const score = VERDICTS[n][calls[n] - 1];
    return { output: JSON.stringify({ pass: !!score, score, reason: `Generated reason ${n}.` }) };
  }
};
