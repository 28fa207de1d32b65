import random

import pytest

from oqa.etl.extraction.dates import iso_date
from oqa.kbs.text import is_negated, relation_words

STATED = {
    "Ingrid Holm was born in Bergen on 7 November 1952.": [
        "Ingrid Holm | was born in | Bergen",
        "Ingrid Holm | was born on | 1952-11-07",
    ],
    "Hamlet was written by William Shakespeare.": ["Hamlet | was written by | William Shakespeare"],
    "Marie Curie won the Nobel Prize in 1903.": [
        "Marie Curie | won | the Nobel Prize",
        "Marie Curie | won the Nobel Prize in | 1903",
    ],
    "Orson Welles wrote and directed Citizen Kane.": [
        "Orson Welles | wrote | Citizen Kane",
        "Orson Welles | directed | Citizen Kane",
    ],
    "Holm and Berg founded Seaco.": ["Holm | founded | Seaco", "Berg | founded | Seaco"],
    "Holm co-founded Seaco.": ["Holm | co-founded | Seaco"],
    "Nordvik is a shipbuilder that makes ferries.": ["Nordvik | is a | shipbuilder", "Nordvik | makes | ferries"],
    "Paris, the capital of France, lies on the Seine.": [
        "Paris | is the capital of | France",
        "Paris | lies on | the Seine",
    ],
    "The capital of Peru is Lima.": ["Lima | is the capital of | Peru"],
    "Alan Turing, who was born in London, studied at Cambridge.": [
        "Alan Turing | was born in | London",
        "Alan Turing | studied at | Cambridge",
    ],
    "Jones moved to Leeds, where she founded Bolt.": [
        "Jones | moved to | Leeds",
        "Jones | founded | Bolt",
        "Jones | founded Bolt in | Leeds",
    ],
    "Citrus fruits such as lemons and limes contain vitamin C. Bees store honey in combs.": [
        "lemons | is a | Citrus fruits",
        "limes | is a | Citrus fruits",
        "Citrus fruits | contain | vitamin C",
        "lemons | contain | vitamin C",
        "limes | contain | vitamin C",
        "Bees | store | honey in combs",
        "Bees | store honey in | combs",
    ],
    "Ada Lovelace (10 December 1815 – 27 November 1852) was a mathematician.": [
        "Ada Lovelace | is a | mathematician",
        "Ada Lovelace | was born on | 1815-12-10",
        "Ada Lovelace | died on | 1852-11-27",
    ],
    "The Long War (1591–1626) was a conflict.": ["The Long War | is a | conflict"],
    "The World Health Organization (WHO) is based in Geneva.": [
        "The World Health Organization | is based in | Geneva",
        "The World Health Organization | alias | WHO",
    ],
    "Kenya exports tea.": ["Kenya | exports | tea"],
    "Lychees are a good source of iron.": [
        "Lychees | are a good source of | iron",
        "Lychees | is a | good source of iron",
    ],
    "Acme's headquarters are in Lisbon.": ["Acme | headquarters are in | Lisbon"],
    "Smith visited Oslo but not Bergen.": ["Smith | visited | Oslo"],
    "Smith lives in Oslo or Bergen.": ["Smith | lives in | Oslo or Bergen"],
    "Holm and Berg are pilots who never flew the jet.": [
        "Holm | is a | pilots",
        "Berg | is a | pilots",
        "Holm | never flew | the jet",
        "Berg | never flew | the jet",
    ],
    "Petra Lund, who neither damaged the van nor stole the trailer, lives in Oslo.": [
        "Petra Lund | did not damage | the van",
        "Petra Lund | did not steal | the trailer",
        "Petra Lund | lives in | Oslo",
    ],
    "Smith stole Seaco, Jones said.": ["Jones | said | Smith stole Seaco"],
    "Jones confirmed that Smith bought Seaco.": [
        "Jones | confirmed | that Smith bought Seaco",
        "Smith | bought | Seaco",
    ],
    "According to the census, Oslo has 700,000 residents.": ["Oslo | has | 700,000 residents"],
    "Police arrested the alleged thief John Smith.": ["Police | arrested | John Smith"],
    'Holm wrote "Hamlet" and Berg directed "Alien".': ["Holm | wrote | Hamlet", "Berg | directed | Alien"],
    "Venus has no moons.": ["Venus | does not have | moons"],
    "Smith did not win the Derby in 1920.": ["Smith | did not win | the Derby in 1920"],
}


@pytest.mark.parametrize("text", STATED)
def test_gives_exactly_what_the_text_states(triples, text):
    assert triples(text) == set(STATED[text])


@pytest.mark.parametrize(
    "text",
    [
        "Smith did not buy Seaco.",
        "Smith didn't buy Seaco.",
        "Smith never bought Seaco.",
        "Smith no longer buys Seaco.",
        "Smith did not visit Oslo or buy Seaco.",
        "Smith bought neither Bolt nor Seaco.",
        "Neither Smith nor Jones bought Seaco.",
        "Nobody bought Seaco.",
        "No investor bought Seaco.",
        "Smith might buy Seaco.",
        "Smith would have bought Seaco.",
        "Smith should have bought Seaco.",
        "Smith almost bought Seaco.",
        "Smith allegedly bought Seaco.",
        "If Smith buys Seaco, Jones will resign.",
        "Smith will buy Seaco if the bank agrees.",
        "Unless the bank objects, Smith will buy Seaco.",
        "Had Smith bought Seaco, Jones would have resigned.",
        "Suppose Smith bought Seaco.",
        "Did Smith buy Seaco?",
        "Nobody knows whether Smith bought Seaco.",
        "Jones denied that Smith bought Seaco.",
        "Jones believes that Smith bought Seaco.",
        "Jones did not say that Smith bought Seaco.",
        "It is not true that Smith bought Seaco.",
        "The rumour that Smith bought Seaco is false.",
        "Jones said that Smith bought Seaco.",
        "Police reported that Berg sold Bolt and that Smith bought Seaco.",
        "Smith bought Seaco, Jones told reporters.",
        'Jones wrote, "Berg sold Bolt. Smith bought Seaco."',
        "“Smith bought Seaco. He sold Bolt,” Jones said.",
        "According to Jones, Smith bought Seaco.",
        "In Jones's opinion, Smith bought Seaco.",
        "As Jones claims, Smith bought Seaco.",
        "Smith bought Seaco, or so Jones says.",
        "Smith reportedly bought Seaco.",
        "Jones sued Smith on the grounds that he bought Seaco.",
        "Smith did not sell Bolt, nor did he buy Seaco.",
        "Smith is a banker who did not sell Bolt or buy Seaco.",
        "It was Brandt, not Smith, who bought Seaco.",
        "Smith failed to buy Seaco.",
        "Smith wants to buy Seaco.",
        "Smith refused to buy Seaco.",
        "Smith left without buying Seaco.",
        "Smith was prevented from buying Seaco.",
    ],
)
def test_what_is_denied_or_supposed_is_no_plain_fact(triples, text):
    def buys(found):
        relations = [relation_words(triple.split(" | ")[1]) for triple in found]
        return any(("buy" in words or "bought" in words) and not is_negated(words) for words in relations)

    assert buys(triples("Smith bought Seaco."))
    assert not buys(triples(text))


def test_pronouns_surnames_and_fuller_names_stand_for_the_subject(triples):
    found = triples(
        "Ingrid Marie Holm (born 3 May 1952) is an engineer. She founded Seaco.\n\n"
        "Her father worked in Oslo. He owned a boat.\n\nHolm married Tomas Berg in 1980.",
        title="Ingrid Holm (engineer)",
    )
    assert found >= {
        "Ingrid Holm | alias | Ingrid Marie Holm",
        "Ingrid Holm | was born on | 1952-05-03",
        "Ingrid Holm | founded | Seaco",
        "Ingrid Holm's father | worked in | Oslo",
        "He | owned | a boat",
        "Ingrid Holm | married | Tomas Berg",
    }


def test_an_untitled_text_follows_its_changing_subject(triples):
    found = triples(
        "Marie Curie was born in Warsaw. She discovered radium.\n\n"
        "Nordvik Marine is a shipbuilder. It is based in Bergen. The company employs 450 people. "
        "Its chief executive is Tomas Berg."
    )
    assert found >= {
        "Marie Curie | discovered | radium",
        "Nordvik Marine | is based in | Bergen",
        "Nordvik Marine | employs | 450 people",
        "Tomas Berg | is the chief executive of | Nordvik Marine",
    }


def test_the_last_word_of_a_thing_is_no_surname(triples):
    assert "Kenya | lies in | Africa" in triples("Mount Kenya is a volcano. Kenya lies in Africa.", "Mount Kenya")


def test_a_title_that_is_never_a_subject_resolves_nothing(triples):
    assert triples("It was built in 1900.", "Meeting notes") == {"It | was built in | 1900"}


def test_word_salad_gives_only_well_formed_triples(triples):
    words = (
        "Holm Seaco I C. he she it its her the a no not and or but such as which who that if was is has bought born "
        "to in of by 1952 May 3 fruit fruits other , , . ; ( ) \" ' 's - | \t é 😀 ["
    )
    chance = random.Random(5)
    text = "\n\n".join(
        " ".join(chance.choices(words.split(" "), k=chance.randint(1, 25))).replace("|", "") for _ in range(400)
    )
    found = [triple.split(" | ") for triple in triples(text, "Holm")]
    assert len(found) > 20
    assert all(
        len(fields) == 3 and all(field and field == " ".join(field.split()) for field in fields) for fields in found
    )


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("25 February 1943", "1943-02-25"),
        ("February 25, 1943", "1943-02-25"),
        ("the 3rd of Sept. 1943", "1943-09-03"),
        ("March 1943", "1943-03"),
        ("30 February 1943", None),
        ("01/02/1943", None),
    ],
)
def test_dates_become_iso(text, iso):
    assert iso_date(text) == iso
