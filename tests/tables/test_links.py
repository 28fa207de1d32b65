import polars as pl

from oqa.etl.load import load_rows
from oqa.kbs.writer import drop_source

CUSTOMERS = {"customers.csv": "id,name,town,orders\n1,Ann,Ely,2\n2,Bo,Ayr,1\n3,Cy,Ely,3\n"}
ORDERS = {"orders.csv": "id,customer_id,product_id,quantity\n1,2,1,3\n2,2,3,1\n3,1,2,2\n"}


def test_only_columns_that_point_at_a_table_join_to_its_ids(desk):
    assert desk.links(CUSTOMERS | ORDERS) == {
        ("1", "customer", "Bo"),
        ("2", "customer", "Bo"),
        ("3", "customer", "Ann"),
    }


def test_a_row_is_found_by_its_id(desk):
    assert {("Bo", "id", "2"), ("Bo", "alias", "customer 2")} <= desk.triples(CUSTOMERS)


def test_a_table_joins_to_itself_by_id_and_by_name(desk):
    content = "id,name,manager_id,buddy,grade\n1,Ann,,bo,2\n2,Bo,1,Ann,1\n"
    expected = {("Bo", "manager", "Ann"), ("Ann", "buddy", "Bo"), ("Bo", "buddy", "Ann")}
    assert desk.links({"employees.csv": content}) == expected


def test_codes_and_email_addresses_name_rows(desk):
    files = {
        "rooms.csv": "tag,name\nGRN,Green Room\nBLU,Blue Room\n",
        "users.csv": "name,email\nAnn,a@x.example\nBo,b@x.example\n",
        "bookings.csv": "id,where,who\n1,GRN,b@x.example\n2,GRN,b@x.example\n",
    }
    assert desk.links(files) == {(row, *link) for row in "12" for link in (("where", "Green Room"), ("who", "Bo"))}


def test_a_few_shared_words_are_no_link(desk):
    files = {"people.csv": "name,age\nRose,3\nBo,4\n", "paints.csv": "name,shade\nP1,Rose\nP2,Teal\nP3,Sand\n"}
    assert desk.links(files) == set()


def test_another_column_tells_namesakes_apart(desk):
    pupils = "name,school,age\nAnn,East,7\nAnn,West,9\nBo,East,8\n"
    facts = desk.read({"pupils.csv": pupils, "prizes.csv": "title,pupil,school\nArt,Ann,West\nMaths,Bo,East\n"})
    winner = facts.filter(arg1="Art", rel="pupil")["arg2_id"].item()
    assert facts.filter(arg1_id=winner, rel="age")["arg2"].item() == "9"


def test_namesakes_that_nothing_tells_apart_get_no_link(desk):
    files = {"pupils.csv": "name,age\nAnn,7\nAnn,9\nBo,8\n", "prizes.csv": "title,pupil\nArt,Ann\nMaths,Bo\n"}
    assert desk.links(files) == {("Maths", "pupil", "Bo")}


def test_a_table_that_adds_columns_describes_the_same_rows(desk):
    facts = desk.read(CUSTOMERS | {"balances.csv": "customer_id,amount\n1,50\n3,70\n"})
    assert facts["arg1_id"].n_unique() == 3
    assert ("balance amount", "70") in facts.filter(arg1="Cy").select("rel", "arg2").rows()
    assert set(facts.filter(rel="is a")["arg2"]) == {"customer"}


def test_a_table_of_pairs_joins_them_directly(desk):
    files = {
        "books.csv": "id,title\n1,Tides\n2,Ash\n",
        "authors.csv": "id,name\n1,Ann\n2,Bo\n",
        "book_authors.csv": "book_id,author_id\n1,1\n1,2\n2,2\n",
    }
    direct = {link for link in desk.links(files) if not link[0].startswith("row ")}
    assert direct == {("Tides", "author", "Ann"), ("Tides", "author", "Bo"), ("Ash", "author", "Bo")}


def test_links_follow_loads_reloads_and_drops_without_the_old_files(desk):
    desk.load(ORDERS)
    alone = desk.stored()
    (desk.folder / "orders.csv").unlink()
    desk.load(CUSTOMERS, source="crm")
    one_by_one = desk.stored()
    assert ("3", "customer", "Ann") in [fact[:3] for fact in one_by_one]

    desk.load({"customers.csv": CUSTOMERS["customers.csv"].replace("Ann", "Anna")}, source="crm")
    assert [fact[2] for fact in desk.stored() if fact[:2] == ("3", "customer")] == ["Anna"]

    drop_source(desk.store, "crm")
    assert desk.stored() == alone

    desk.load(CUSTOMERS | ORDERS)
    assert desk.stored() == one_by_one


def test_a_data_frame_joins_to_a_file(desk):
    desk.load(CUSTOMERS)
    load_rows(
        desk.store, pl.DataFrame({"id": [9], "customer_id": [3], "total": [2.5], "paid": [True]}), source="orders"
    )
    assert {("9", "customer", "Cy"), ("9", "is a", "order"), ("9", "paid", "yes")} <= {f[:3] for f in desk.stored()}


def test_columns_with_one_header_join_to_the_table_whose_first_column_is_unique(desk):
    files = {
        "pilots.csv": "pid,name,age\n1,Ann,30\n2,Bo,41\n",
        "gliders.csv": "idGlider,name\n1,Swift\n2,Kite\n",
        "outings.csv": "note,pid,idGlider\nCalm,2,1\nGusty,2,2\n",
    }
    assert {target for row, _, target in desk.links(files) if row == "Gusty"} == {"Bo", "Kite"}


def test_own_id_does_not_join_to_a_table_whose_name_ends_with_the_same_noun(desk):
    files = {
        "members.csv": "member_id,name\n1,Ann\n2,Bo\n3,Cy\n",
        "club_members.csv": "club_id,member_id,fee\n1,3,10\n2,3,20\n3,1,30\n",
    }
    assert desk.links(files) == {("1", "member", "Cy"), ("2", "member", "Cy"), ("3", "member", "Ann")}


def test_full_table_name_outranks_its_last_word(desk):
    files = {
        "standing_orders.csv": "standing_order_id,name\n1,Weekly\n2,Monthly\n",
        "actual_orders.csv": "actual_order_id,standing_order_id\n1,2\n2,1\n",
    }
    assert desk.links(files) == {("1", "standing order", "Monthly"), ("2", "standing order", "Weekly")}


def test_hierarchy_joins_to_itself_whatever_its_rows_are_called(desk):
    content = "crew_id,name,supervisor_id\n1,Ann,\n2,Bo,1\n3,Cy,1\n"
    assert desk.links({"crew.csv": content}) == {("Bo", "supervisor", "Ann"), ("Cy", "supervisor", "Ann")}


def test_three_column_link_table_is_not_read_as_triples(desk):
    files = {
        "parts.csv": "part_no,name\nP1,Bolt\nP2,Nut\n",
        "bom.csv": "model_no,part_no,qty_per\nM1,P1,1\nM1,P2,2\nM2,P2,4\n",
    }
    assert {target for _, relation, target in desk.links(files) if relation == "part"} == {"Bolt", "Nut"}
