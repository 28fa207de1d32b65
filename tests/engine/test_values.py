import json

import pytest

import oqa

PREFIXES = """
@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix dt: <http://dbpedia.org/datatype/> .
"""


def make_entity(entity_id, name, **claims):
    def make_claim(value, end_time=None):
        kind = "time" if "time" in value else "wikibase-entityid"
        end = {"P582": [make_claim(end_time)["mainsnak"]]} if end_time else {}
        return {"mainsnak": {"datavalue": {"type": kind, "value": value}}, "qualifiers": end}

    claims = {name: [make_claim(*value) for value in values] for name, values in claims.items()}
    return {"id": entity_id, "labels": {"en": {"value": name}}, "claims": claims}


def make_time(text, precision=11):
    return {"time": f"{text}T00:00:00Z", "precision": precision}


HUMAN = [({"id": "Q5"},)]
DIVORCE = make_time("+1999-00-00", 9)
PEOPLE = [
    *(make_entity(*names) for names in [("Q5", "human"), ("P1", "date of birth"), ("P2", "date of death")]),
    make_entity("P3", "spouse"),
    make_entity("Q1", "Gaius Varro", P31=HUMAN, P1=[(make_time("-0100-07-12"),)], P2=[(make_time("-0044-03-15"),)]),
    make_entity("Q2", "Livia Sura", P31=HUMAN, P1=[(make_time("-30-00-00", 9),)], P2=[(make_time("+44-00-00", 9),)]),
    make_entity("Q3", "Ivo Lenn", P31=HUMAN, P3=[({"id": "Q4"}, DIVORCE), ({"id": "Q6"},)]),
    make_entity("Q4", "Ada Pell", P31=HUMAN, P3=[({"id": "Q3"}, DIVORCE)]),
    make_entity("Q6", "Bea Soll", P31=HUMAN, P1=[(make_time("+1950-02-03"),)]),
]
FILES = {
    "cables.csv": "cable,length (m),price (USD),stock,discount\nAlpha,500,20,300,0.05\nBeta,1500,120,2,0.15\n"
    "Gamma,2,700,1000,0.1\nDelta,2000,15,40,0.25\n",
    "orders.csv": "order,date,amount\nA1,2024-04-03,5\nA2,2024-04-15,6\nA3,2024-03-20,7\n"
    "A4,2024-05-06,8\nA5,2024-06-05,9\n",
    "day_first.csv": "order,date\nA1,03/04/2024\nA2,25/04/2024\nA3,04/03/2024\n",
    "month_first.csv": "order,date\nA1,04/03/2024\nA2,04/25/2024\nA3,03/04/2024\n",
    "stores.csv": "store,2023 revenue,2024 revenue,2024 cost\nLisbon,100,150,70\nPorto,110,120,80\n",
    "products.csv": "product,price,stock\nLamp,$90,4\nDesk,€100,9\nChair,¥5000,2\n",
    "towns.csv": "town,population,area (km2),mayor age\nAlby,6000000,100,50\nBry,40000,30,1\nCor,5,2,2\n",
    "flights.ttl": PREFIXES
    + """
    :BA100 a :Flight ; :departure "09:05:00"^^xsd:time ; :duration "PT50M"^^xsd:duration ; :seats 100 .
    :BA200 a :Flight ; :departure "10:30:00"^^xsd:time ; :duration "PT1H30M"^^xsd:duration ; :seats 180 .
    :BA300 a :Flight ; :departure "21:15:00"^^xsd:time ; :duration "PT11H5M"^^xsd:duration ; :seats 90 .
    """,
    "products.ttl": PREFIXES
    + """
    :Lamp a :Product ; :price "90"^^dt:usDollar ; :stock 4 ; :power "900"^^dt:milliwatt .
    :Desk a :Product ; :price "100"^^dt:euro ; :stock 9 ; :power "2"^^dt:megawatt .
    :Chair a :Product ; :price "5000"^^dt:japaneseYen ; :stock 2 ; :power "3"^^dt:watt .
    """,
    "former.ttl": PREFIXES + ":Mill :formerOwner :Ada . :Forge :formerOwner :Bo .",
    "people.json": "\n".join(map(json.dumps, PEOPLE)),
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    directory = tmp_path_factory.mktemp("values")
    stores = {}

    def ask_question(name, question):
        if name not in stores:
            (directory / name).write_text(FILES[name])
            stores[name] = oqa.open(directory / f"{name}.duckdb")
            stores[name].load(directory / name)
        return stores[name].ask(question)

    return ask_question


@pytest.mark.parametrize(
    ("name", "question", "expected"),
    [
        ("cables.csv", "Which cables are longer than 1 km?", ["Beta", "Delta"]),
        ("cables.csv", "Which cables are shorter than 100ft?", ["Gamma"]),
        ("cables.csv", "Which cables are longer than 600m?", ["Beta", "Delta"]),
        ("cables.csv", "Which cables have a length between 400 m and 1.6 km?", ["Alpha", "Beta"]),
        ("cables.csv", "Which cable has a length of 2 km?", ["Delta"]),
        ("cables.csv", "Which cables cost more than $100?", ["Beta", "Gamma"]),
        ("cables.csv", "Which cables have a discount over 10%?", ["Beta", "Delta"]),
        ("cables.csv", "What is the price of the cables over 1.8 km?", ["15"]),
        ("products.ttl", "What is the price of the product with the highest stock?", ["100 EUR"]),
        ("orders.csv", "Which orders have date 03/04/2024?", ["A1"]),
        ("orders.csv", "Which orders were placed before 01/04/2024?", ["A3"]),
        ("orders.csv", "Which orders have a date after 25.05.2024?", ["A5"]),
        ("day_first.csv", "Which orders have date 03/04/2024?", ["A1"]),
        ("month_first.csv", "Which orders have date 03/04/2024?", ["A3"]),
        ("month_first.csv", "Which orders have date 25/04/24?", ["A2"]),
        ("stores.csv", "What was the revenue of Lisbon in 2024?", ["150"]),
        ("stores.csv", "Which store had the highest revenue in 2023?", ["Porto"]),
        ("towns.csv", "Which towns are larger than 5000 hectares?", ["Alby"]),
        ("towns.csv", "Which towns have a population over 5M?", ["Alby"]),
        ("towns.csv", "Which towns have a mayor age over 18 months?", ["Alby", "Cor"]),
        ("products.csv", "Which product costs €100?", ["Desk"]),
        ("flights.ttl", "Which flights depart after 10:00?", ["BA200", "BA300"]),
        ("flights.ttl", "Which flights depart before 9:30 pm?", ["BA100", "BA200", "BA300"]),
        ("flights.ttl", "Which flights depart between 9am and noon?", ["BA100", "BA200"]),
        ("flights.ttl", "Which flight departs at 9:05?", ["BA100"]),
        ("flights.ttl", "Which flight has the earliest departure?", ["BA100"]),
        ("flights.ttl", "Which flight departs last?", ["BA300"]),
        ("flights.ttl", "When does BA200 depart?", ["10:30:00"]),
        ("flights.ttl", "Which flights depart after BA200?", ["BA300"]),
        ("flights.ttl", "Which is the shortest flight?", ["BA100"]),
        ("flights.ttl", "Which is the fastest flight?", ["BA100"]),
        ("flights.ttl", "Which flights are longer than an hour?", ["BA200", "BA300"]),
        ("flights.ttl", "Which flights take more than 1 hour and 30 minutes?", ["BA300"]),
        ("flights.ttl", "Which flights have a duration under 1:15?", ["BA100"]),
        ("flights.ttl", "What is the total duration of all flights?", ["PT13H25M"]),
        ("products.ttl", "Which products have a power over 1 MW?", ["Desk"]),
        ("products.ttl", "Which products have a power over 950 mW?", ["Chair", "Desk"]),
        ("people.json", "Who died in 44 BC?", ["Gaius Varro"]),
        ("people.json", "Who died in AD 44?", ["Livia Sura"]),
        ("people.json", "Who was born before 50 BC?", ["Gaius Varro"]),
        ("people.json", "Who is the oldest?", ["Gaius Varro"]),
        ("people.json", "Who is the spouse of Ivo Lenn?", ["Bea Soll"]),
        ("people.json", "Who is the former spouse of Ivo Lenn?", ["Ada Pell"]),
        ("people.json", "Who is the current spouse of Ada Pell?", []),
        ("former.ttl", "Who was the owner of Mill?", ["Ada"]),
    ],
)
def test_values_in_questions(ask, name, question, expected):
    result = ask(name, question)
    assert sorted(answer.text for answer in result.answers) == expected, (result.query, result.reason)


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("cables.csv", "Which cables have a length over 5 kg?"),
        ("cables.csv", "Which cables are longer than 5 kg?"),
        ("cables.csv", "Which cables cost more than €100?"),
        ("cables.csv", "Which cables are under 100 euros?"),
        ("cables.csv", "Which cable has a price of £120?"),
        ("cables.csv", "What is the length of Beta in km?"),
        ("orders.csv", "Which orders have date 05/06/2024?"),
        ("stores.csv", "What was the cost of Lisbon in 2023?"),
        ("towns.csv", "Which towns have a population over 5m?"),
        ("products.csv", "How many products cost more than $50?"),
        ("products.csv", "Is Lamp more expensive than Desk?"),
        ("products.csv", "How much do all products cost in total?"),
        ("flights.ttl", "What is the total departure of all flights?"),
        ("products.ttl", "Which products have a power over 1 mw?"),
        ("products.ttl", "What is the total price of all products?"),
        ("products.ttl", "What is the average price?"),
        ("products.ttl", "Which product has the highest price?"),
        ("products.ttl", "Which product is the most expensive?"),
        ("products.ttl", "Which product is the cheapest?"),
        ("products.ttl", "Which products cost more than 95?"),
        ("products.ttl", "Which products have a price over $50?"),
        ("former.ttl", "Who is the owner of Mill?"),
    ],
)
def test_incomparable_or_ambiguous_values_get_no_answer(ask, name, question):
    result = ask(name, question)
    assert result.status == "unknown", (result.query, result.confidence, [answer.text for answer in result.answers])


def test_mixed_unit_relation_is_not_summed_or_ranked(tmp_path):
    kb = oqa.open(tmp_path / "shops.duckdb")
    for name, literal in (("North", '"900"^^dt:euro'), ("South", '"1000"^^dt:japaneseYen')):
        (tmp_path / f"{name}.ttl").write_text(f"{PREFIXES} :{name} a :Shop ; :rent {literal} .")
        kb.load(tmp_path / f"{name}.ttl")
    assert [answer.text for answer in kb.ask("What is the rent of North?").answers] == ["900"]
    assert kb.ask("What is the total rent?").status == "unknown"
    assert kb.ask("Which shop has the highest rent?").status == "unknown"
