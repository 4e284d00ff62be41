//! `pawl import leaf` and `pawl export leaf`. MariaDB 10.11 made the dump, batch and boxed samples,
//! and PostgreSQL 15 those named for it.

use serde_json::{Value, json};

use crate::support::{Ran, pawl, pawl_reading};

const DUMP: &str = include_str!("leaf/dump.sql");
const PG_DUMP: &str = include_str!("leaf/pg_dump.sql");
const PSQL: &str = include_str!("leaf/psql.txt");
const BOXED: &str = include_str!("leaf/boxed.txt");

fn import(input: impl AsRef<[u8]>) -> Ran {
    pawl_reading(&["import", "leaf", "-", "--leaf-stopped", "-o", "json"], input)
}

/// Each imported tag, with its start.
#[track_caller]
fn starts(ran: Ran) -> Value {
    let segments = ran.json()["spec"]["segments"].as_array().unwrap().clone();
    segments.iter().map(|segment| json!([segment["tag"], segment["start"]])).collect()
}

#[test]
fn every_form_of_export_gives_the_same_segments() {
    let expected = r#"apiVersion: pawl.dev/v1alpha1
kind: SequenceCluster
metadata:
  name: "ids"
spec:
  segments:
    - {tag: "order", start: 48202001, blockSize: 2000, description: "订单号，主站"}
    - {tag: "user", start: 1, blockSize: 1000}
    - {tag: "waybill", start: 9100000000000005001, blockSize: 1000000, maxValue: 9223372036854775807, description: "Carrier's \"A | B\"; see C:\\docs,\nsecond line"}"#;
    for file in [
        "dump.sql",
        "batch.tsv",
        "boxed.txt",
        "spreadsheet.csv",
        "pg_dump.sql",
        "pg_inserts.sql",
        "psql.txt",
    ] {
        let path = format!("tests/endpoints/leaf/{file}");
        assert_eq!(pawl(&["import", "leaf", &path, "--leaf-stopped"]).text(), expected, "{file}");
    }
    pawl_operator::cluster::parse(expected).unwrap().spec.settings().unwrap();
}

#[test]
fn an_import_must_say_whether_leaf_still_runs() {
    let args = ["import", "leaf", "tests/endpoints/leaf/batch.tsv", "-o", "json"];
    pawl(&args).fails_with(&["--leaf-stopped", "--headroom"]);
    let ahead = pawl(&[&args[..], &["--headroom", "1000000"]].concat());
    assert_eq!(starts(ahead)[0], json!(["order", 49_202_001]));
    let too_far = pawl(&[&args[..], &["--headroom", "9000000000000000000"]].concat());
    too_far.fails_with(&["line 4", "past the end of int64"]);
}

#[test]
fn other_tools_dumps_and_pasted_sessions_are_read() {
    for input in [
        "INSERT INTO `leaf`.`leaf_alloc` VALUES ('a', 7, 10, NULL, '2026-01-01 00:00:00');",
        "replace into LEAF_ALLOC(id, max_id, biz_tag) values (1, '7', \"a\");",
        "CREATE TABLE IF NOT EXISTS leaf_alloc (id int, max_id decimal(20,0), biz_tag text);\n\
         INSERT IGNORE INTO leaf_alloc VALUES (1,7,'a'); INSERT INTO leaf_alloc_old VALUES (1,3,'b');",
        "mysql> select biz_tag, max_id from leaf_alloc;\n+---+---+\n| biz_tag | max_id |\n\
         +---+---+\n| a |  7 |\n+---+---+\n1 row in set (0.00 sec)\n",
        "CREATE TABLE users (id int, name text); INSERT INTO users VALUES (1, 'x');\n\
         CREATE TABLE app_ids (biz_tag text, max_id int); INSERT INTO app_ids VALUES (N'a', 7);",
        "insert into ids set biz_tag = 'a', update_time = now(), max_id = 7\n",
        "insert into ids (biz_tag, max_id) values ('a', 7)",
        "COPY ids (biz_tag, max_id) FROM stdin; \na\t7 \n\\. \n",
        "INSERT INTO public.ids (description, biz_tag, max_id) OVERRIDING SYSTEM VALUE \
         VALUES ('C:\\', 'a'::text, 7);",
        "sep=;\n\"Biz Tag\";\"maxId\"\n\"a\";\"7\"",
    ] {
        assert_eq!(starts(import(input)), json!([["a", 7]]), "{input}");
    }
}

#[test]
fn the_services_that_hand_out_their_max_id_start_one_above_it() {
    for input in [
        "biz_type,max_id\na,6",
        "biz_tag,begin_id,max_id\na,1,6",
        "name,last_max_id\na,6",
        "INSERT INTO cosid VALUES ('a', 6, 0);",
        "CREATE TABLE leaf_alloc (biz_tag text, max_id int, delta int);\n\
         INSERT INTO leaf_alloc (biz_tag, max_id) VALUES ('a', 6);",
    ] {
        assert_eq!(starts(import(input)), json!([["a", 7]]), "{input}");
    }
}

#[test]
fn columns_that_shape_the_ids_are_kept_and_unknown_ones_are_named() {
    let input = "biz_type,max_id,delta,remainder,random_step,Owner\na,10,3,2,1,x\nb,10,1,0,50,y";
    let ran = pawl_reading(&["import", "leaf", "-", "--leaf-stopped"], input);
    assert!(ran.stderr.starts_with("warning: the column \"Owner\" is left out"), "{ran:?}");
    assert_eq!(ran.stderr.lines().count(), 1);
    let tags = r#"
    - {tag: "a", start: 11, blockSize: 1000, stride: 3, offset: 2}
    - {tag: "b", start: 11, blockSize: 1000, randomIncrement: 50}"#;
    assert!(ran.text().ends_with(tags));
}

#[test]
fn of_several_tables_that_fit_one_must_be_chosen_unless_it_has_leafs_name() {
    let dump = |first| {
        format!(
            "INSERT INTO {first} (biz_tag, max_id) VALUES ('a', 7); INSERT INTO b (biz_tag, max_id) VALUES ('b', 9);"
        )
    };
    import(dump("a")).fails_with(&["several tables", "--table"]);
    let choose = |name| {
        pawl_reading(
            &["import", "leaf", "-", "--leaf-stopped", "-ojson", "--table", name],
            dump("a"),
        )
    };
    assert_eq!(starts(choose("db.B")), json!([["b", 9]]));
    choose("c").fails_with(&["it has no table"]);

    let leafs = import(dump("leaf_alloc"));
    assert!(leafs.stderr.contains("is left out"), "{leafs:?}");
    assert_eq!(starts(leafs), json!([["a", 7]]));
}

#[test]
fn text_in_another_encoding_is_read_or_refused_but_never_guessed() {
    let text = "biz_tag,max_id\r\n订单,7\r\n";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(starts(import(utf16)), json!([["订单", 7]]));

    let gbk = encoding_rs::GBK.encode(text).0;
    import(&gbk).fails_with(&["line 2", "--encoding"]);
    let args = ["import", "leaf", "-", "--leaf-stopped", "--encoding", "gbk", "-o", "json"];
    assert_eq!(starts(pawl_reading(&args, gbk)), json!([["订单", 7]]));
}

#[test]
fn a_file_that_could_start_a_tag_too_low_or_lose_one_is_refused_with_its_line() {
    let cut = |text: &'static str, at: &str| &text[..text.find(at).unwrap()];
    for (input, expected) in [
        ("biz_tag,max_id\na,1\n\nb,1.23457E+15\n", "line 4: max_id 1.23457E+15 has been rounded"),
        ("biz_tag,max_id\na,1234567890123450000\n", "line 2: max_id 1234567890123450000 may have"),
        ("biz_tag,max_id,step\na,1,234,567,1000\n", "line 2: the table has 3 columns"),
        ("biz_tag,max_id,step\na,1,10\nb,12", "line 3: the table has 3 columns"),
        ("biz_tag,max_id,description\na,1,\"open\nb,2,x\n", "line 2: a quote here is never closed"),
        ("biz_tag\tmax_id\na\t9\na\t1\n", "line 3: the tag \\\"a\\\" is on line 2 too"),
        ("biz_tag,max_id\n,5\n", "line 2: biz_tag is empty"),
        ("biz_tag,max_id\n", "has no rows"),
        ("a,1,1000\n", "found neither a header"),
        (
            "\x1b[1minsert into a set biz_tag = 'a', max_id = 7;",
            "line 1: this begins with a terminal's",
        ),
        ("PK\x03\x04", "Save it as CSV"),
        ("INSERT INTO leaf_alloc VALUES (1,'a',7,10,NULL,NULL);", "line 1: these values don't fit"),
        (cut(DUMP, "('waybill'"), "the file ends inside a statement"),
        (cut(DUMP, ",\n('waybill'"), "the file ends inside a statement"),
        (cut(PG_DUMP, "waybill"), "the file ends inside a statement"),
        (cut(PSQL, " waybill"), "rows may be missing"),
        (&PSQL.replace("(3 rows)", "(4 rows)"), "3 rows are above this, not 4"),
        (
            "insert into ids set biz_tag = 'a', max_id = 84",
            "line 1: the last value may be cut short",
        ),
        ("biz_type,max_id,delta,remainder\na,5,2,2\n", "line 2: delta is at most 1000, and"),
        (cut(BOXED, "| waybill"), "no bottom border"),
    ] {
        import(input).fails_with(&[expected]);
    }
}

const SAVED: &str = r#"
apiVersion: pawl.dev/v1alpha1
kind: SequenceCluster
metadata: {name: ids}
spec:
  segments:
    - {tag: "it's", blockSize: 500, description: 订单}
    - {tag: 'a\', start: 900}
    - {tag: receipt, period: day}
"#;

#[test]
fn an_export_starts_leaf_above_each_ceiling_and_never_lowers_it() {
    let saved = format!(r#"{SAVED}status: {{ceilings: {{segments: {{"it's": 7000, 'a\': 20}}}}}}"#);
    let expected = r#"-- Left out, because Leaf has no periods: "receipt"
SET NAMES utf8mb4;
INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES
  ('it''s', 7001, 500, '订单'),
  (_utf8mb4 X'615c', 900, 1000, NULL)
ON DUPLICATE KEY UPDATE max_id = GREATEST(max_id, VALUES(max_id));"#;
    assert_eq!(pawl_reading(&["export", "leaf", "-"], saved).text(), expected);
}

#[test]
fn an_export_lifts_removed_tags_too() {
    let long = "x".repeat(129);
    let saved = format!(
        "apiVersion: pawl.dev/v1alpha1\nkind: SequenceCluster\nmetadata: {{name: ids}}\n\
         spec: {{}}\nstatus: {{ceilings: {{segments: {{gone: 7000, {long}: 5}}}}}}"
    );
    let sql = pawl_reading(&["export", "leaf", "-"], saved).text();
    assert!(sql.contains("VALUES\n  ('gone', 7001, 1000, NULL)\nON"), "{sql}");
    assert!(sql.contains(&format!("too long for Leaf: \"{long}\"")), "{sql}");
}

#[test]
fn a_tag_that_is_shared_with_another_cluster_is_not_exported() {
    let shared = SAVED.replace("start: 900", "stride: 2, offset: 1") + "status: {ceilings: {}}";
    pawl_reading(&["export", "leaf", "-"], shared).fails_with(&["has a stride"]);
}

#[test]
fn an_export_needs_every_tags_ceiling() {
    pawl_reading(&["export", "leaf", "-"], SAVED)
        .fails_with(&["no status.ceilings", "kubectl get"]);
    let partial = format!("{SAVED}status: {{ceilings: {{segments: {{\"it's\": 7000}}}}}}");
    pawl_reading(&["export", "leaf", "-"], partial).fails_with(&["no ceiling for"]);
}

#[test]
fn a_saved_cluster_is_read_by_its_byte_order_mark_and_never_garbled() {
    let saved = "apiVersion: pawl.dev/v1alpha1\nkind: SequenceCluster\nmetadata: {name: ids}\n\
        spec: {segments: [{tag: 订单}]}\nstatus: {ceilings: {segments: {订单: 7000}}}";
    let utf16 =
        Vec::from_iter(format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes));
    for command in [&["export", "leaf", "-"][..], &["restore", "-"]] {
        assert!(pawl_reading(command, &utf16).text().contains("订单"), "{command:?}");
        pawl_reading(command, encoding_rs::GBK.encode(saved).0).fails_with(&["is not UTF-8"]);
    }
}
