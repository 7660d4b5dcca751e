description: Generated cases, answered and judged by mocks
prompts: ["Generated answer to: {{question}}"]
providers: [echo]
defaultTest:
  options: { provider: "file://judge.js" }
  assert:
    - { type: llm-rubric, value: The answer is helpful }
    - { type: not-contains, value: question 1 }
tests:
  - { vars: { id: q1, question: Generated question 1? }, metadata: { topic: billing } }
  - { vars: { id: q2, question: Generated question 2? }, metadata: { topic: login } }
  - { vars: { id: q3, question: Generated question 3? }, metadata: { topic: billing } }
  - { vars: { id: q4, question: Generated question 4? }, metadata: { topic: login } }
  - { vars: { id: q5, question: Generated question 5? }, metadata: { topic: login } }
