"""Tables with text in them: finding it, encoding it, and saying what the clusters are."""

import numpy as np
import yaml

SHOPS = "size,town,7,open,kind\n10,Ayr,x,true,NA\n30,Ayr,y,false,big\n10,Ayr,x,true,big\n30,Ely,x,true,big\n"


def test_a_refusal_has_the_yaml_that_mends_it(quinkit):
    data = {"path": quinkit.save("x.csv", SHOPS), "header": True}
    quinkit.configure(data=data, k=1)
    lines = [line for line in quinkit.run(status=2).stderr.splitlines() if line.startswith("    ")]
    encode, drop = map(yaml.safe_load, lines)
    assert encode == {"categorical": ["town", "7", "kind"]}
    assert quinkit.cluster(data=data | encode, k=1)["centroids"].shape == (1, 8)
    quinkit.reads(data | drop, [[10, 1], [30, 0], [10, 1], [30, 1]])


def test_auto_encodes_text_and_numbers_scales_the_rest(quinkit):
    data = {
        "path": quinkit.save("x.csv", SHOPS),
        "columns": ["size", "town"],
        "categorical": "auto",
        "scale": "numbers",
    }
    found = quinkit.reads(data, [[-1, 1, 0], [1, 1, 0], [-1, 1, 0], [1, 0, 1]], ranks=3)
    np.testing.assert_allclose(found["profiles"], [[20, 0.75, 0.25]])
    new = quinkit.save("new.csv", "town,size\nEly,40\n")
    quinkit.configure(
        {"a": {"data": data, "k": 1}, "s": {"data": {"path": new, "scale": "numbers"}, "model": {"stage": "a"}}}
    )
    quinkit.run()
    assert quinkit.results()["sample/values"].tolist() == [[2, 0, 1]]


def test_profiles_are_the_means_of_the_input(quinkit, rng):
    x = rng.normal(size=(200, 3)) * [1, 100, 0] + [5, -7, 3]
    found = quinkit.cluster(data={"path": quinkit.save("x.npy", x), "scale": "standard"}, k=3, tolerance=0)
    np.testing.assert_allclose(found["profiles"], [x[found["labels"] == label].mean(0) for label in range(3)])
    assert "profiles" not in quinkit.cluster(data="x.npy", k=3, metric="cosine")


def test_text_among_numbers_is_pointed_out_however_late(quinkit):
    data = {"path": quinkit.save("x.csv", "children\n" + "0\n1\n2\n" * 300 + "3+\n"), "categorical": "auto"}
    quinkit.configure(data=data, k=1)
    assert "line 902" in quinkit.run(ranks=2).stderr
    assert quinkit.results()["centroids"].shape == (1, 4)
    quinkit.save("x.csv", "price\n" + "".join(f"{price}.5\n" for price in range(900)) + "1O.5\n")
    quinkit.refuses("line 902", "mostly numbers", ranks=2)


def test_encodings_that_spoil_clusters_are_warned_of(quinkit):
    rows = "".join(f"{row}.25,{'ab'[row % 2] if row else 'rare'}\n" for row in range(300))
    data = {"path": quinkit.save("x.csv", "price,kind\n" + rows)}

    def warnings(**keys):
        quinkit.configure(data=data | keys, k=2)
        return [line for line in quinkit.run("--fresh").stderr.splitlines() if line.startswith("warning")]

    assert warnings(categorical="auto", scale="numbers") == []
    (rare,) = warnings(categorical="auto", scale="standard")
    assert "kind=rare" in rare and "scale: numbers" in rare
    (wide,) = warnings(categorical="all")
    assert "'price'" in wide and "300 columns" in wide


def test_a_name_that_is_no_column_may_be_a_pattern(quinkit):
    path = quinkit.save("x.csv", "id,f_1,F_2,f*,mass [kg]\n1,2,3,4,5\n6,7,8,9,10\n")
    quinkit.reads({"path": path, "columns": ["mass [kg]", "f*"]}, [[5, 4], [10, 9]])
    quinkit.reads({"path": path, "columns": ["F_2", "?_*"]}, [[3, 2], [8, 7]])
    quinkit.reads({"path": path, "drop": ["MASS*", "[fF]_?"]}, [[1, 4], [6, 9]])
    quinkit.refuses("no column 'g_*'", data={"path": path, "columns": ["g_*"]}, k=1)
