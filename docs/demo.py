"""What `make demo` shows: a few questions to the starter KB."""

import oqa

QUESTIONS = (
    "What is the capital of Kenya?",
    "What fruits are a source of vitamin C?",
    "How many countries border Brazil?",
    "Which element has the symbol Fe?",
    "Who is the mayor of Atlantis?",
)

kb = oqa.starter()
for question in QUESTIONS:
    print(f'$ oqa ask "{question}"\n{kb.ask(question)}\n')
print("Next: source .venv/bin/activate, then oqa load YOUR.csv and oqa ask")
