"""The strength of each signal in the ranking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signals:
    """Zero switches one off, which is how the benchmark measures it."""

    neighbours: float = 1.0  # terms in the surrounding text count, the less the farther they are
    boundaries: float = 1.0  # a paragraph's end or a heading puts text farther away
    headings: float = 2.0  # a unit inherits the terms of its heading and its speaker
    pairs: float = 0.6  # words that are neighbours in the query and in the text
    rarity: float = 1.0  # a word that is rare in the language says more
    subject: float = 1.0  # a word that names the whole text's subject says less
    meaning: float = 1.0  # near synonyms count, and so does text whose words together are close to the query's
    labels: float = 0.4  # a row's name, or a heading, that says what the query does and little else
    references: float = 0.3  # a section that the best sentences name by its title
    answers: float = 1.0  # a name for "who" or "where", a count for "how many", and an amount for "how much"
    opening: float = 1.0  # a text opens with its plainest facts, which decides when the terms say little
    boilerplate: float = 0.7  # contents, lists of exhibits, forms and signatures say less
    rows: float = 1.0  # the rows of a table rise with the best of them
    tables: float = 0.6  # a question about a quantity favours the tables whose figures the text repeats
    figures: float = 1.0  # a summary favours sentences with amounts
