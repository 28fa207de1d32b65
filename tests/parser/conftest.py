import pytest

import oqa

FILES = {
    "orders.csv": """order_id,order_date,customer_id,region,product,amount,weight (kg),paid
A1,2024-01-15,1,North,Lamp,300,2,yes
A2,2024-03-02,2,North,Desk,500,30,yes
A3,2024-04-11,3,South,Lamp,70,0.5,no
A4,2024-05-20,3,South,Chair,450,8,yes
A5,2023-11-30,1,East,Chair,60,7,no
A6,2024-08-09,2,South,Desk,420,28,yes
A7,2024-06-30,3,South,Desk,80,25,yes
A8,2024-10-01,1,North,Lamp,20,1,no
""",
    "customers.csv": "customer_id,name,city\n1,Alder,Porto\n2,Birch,Oslo\n3,Cedar,Porto\n4,Marian,Oslo\n",
}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shop")
    for name, text in FILES.items():
        (directory / name).write_text(text)
    kb = oqa.open(directory / "shop.duckdb")
    kb.load([directory / name for name in FILES])
    return kb
