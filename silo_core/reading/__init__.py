"""Reads a number, a choice or a date out of an English answer.

1. `markup` reduces the answer to plain prose, with the help of `typography`.
2. `numbers`, `choices` or `dates` finds each `Mention` of a value.
3. `stance` marks the mentions that are not asserted: denied, hedged, asked and so on. It draws on `frames` for
   a mention's own clause, and on `retractions` for what follows it.
4. `lead` drops the side remarks of an answer that opens with its value in bold.
5. `conclusion` picks the one value that is left, or says why there is none, such as one of the `admissions`.
6. For numbers, `accounting` checks that none of the others could be the real conclusion.

No step knows the expected value. Patterns either bound their repeats or see only a short window, so time is linear.
"""
