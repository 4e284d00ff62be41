//! A dump: the statements that make and fill a table of tags, among any others.
//!
//! The `sqlparser` crate does not fit. Its parser refuses the `DISABLE KEYS` that mysqldump writes,
//! and its tokenizer holds all tokens at once, which can take fifty times the file's size.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};

use super::{Columns, Table};

mod statement;
mod tokens;

use statement::Statement;
use tokens::{Kind, Token, Tokens};

const LEAF: &str = "leaf_alloc";
/// The columns in each service's own schema, for a dump that names none.
const USUAL: [(&str, &str); 3] = [
    (LEAF, "biz_tag max_id step description update_time"),
    (
        "tiny_id_info",
        "id biz_type begin_id max_id step delta remainder create_time update_time version",
    ),
    ("cosid", "name last_max_id last_fetch_time"),
];
const VERBS: [&str; 5] = ["CREATE", "INSERT", "REPLACE", "COPY", "UPDATE"];
/// The words that may stand between a verb and its table's name.
const FILLERS: &str =
    "TEMPORARY UNLOGGED TABLE IF NOT EXISTS LOW_PRIORITY DELAYED IGNORE INTO ONLY";

/// Reads the table's rows, if any statement is about a table that fits, or about that of `name`.
pub fn table(text: &str, name: Option<&str>) -> Option<Result<Table>> {
    // Otherwise a table's descriptions could be taken for statements.
    text.lines().find(|line| {
        let first = line.split_whitespace().next().unwrap_or_default();
        VERBS[..4].iter().any(|verb| first.eq_ignore_ascii_case(verb))
    })?;
    // A tool ends every statement, so its dump can lack the last `;` only if it was cut short.
    let is_typed =
        !["/*!", "LOCK TABLES", " dump", "standard_conforming"].iter().any(|it| text.contains(it));
    let wanted = name.map(|name| name.rsplit('.').next().unwrap_or(name).to_lowercase());
    let mut dump = Dump { tokens: Tokens::new(text), is_typed, wanted, tables: BTreeMap::new() };
    dump.read();
    dump.choose()
}

struct Dump<'a> {
    tokens: Tokens<'a>,
    is_typed: bool,
    wanted: Option<String>,
    /// By name, in lower case.
    tables: BTreeMap<String, Found>,
}

/// What the statements about one table have said.
#[derive(Default)]
struct Found {
    /// For a statement that names none.
    columns: Option<Columns>,
    /// Whether its columns or its name show that it holds tags.
    fits: bool,
    table: Table,
    /// The first. It matters only if this table is the one.
    error: Option<anyhow::Error>,
}

impl Dump<'_> {
    fn read(&mut self) {
        let mut last: Option<Token> = None;
        while let Some(token) = self.tokens.next() {
            // After a prompt, or a line that lacks its `;`, too.
            let is_first =
                last.is_none_or(|it| it.is_mark(';') || it.is_mark('>') || it.line < token.line);
            let is_verb = is_first && VERBS.iter().any(|verb| token.is_word(verb));
            if is_verb && let Some(name) = self.table_name(&token) {
                self.read_statement(&token, name);
                last = None;
            } else {
                last = Some(token);
            }
        }
    }

    /// Reads up to the name of the table that a verb is about, and without its database's.
    fn table_name(&mut self, verb: &Token) -> Option<String> {
        let is_filler = |it: &Token| FILLERS.split(' ').any(|word| it.is_word(word));
        let mut is_about_table = !verb.is_word("CREATE");
        while self.tokens.peek().is_some_and(|it| is_filler(&it)) {
            is_about_table |= self.tokens.next()?.is_word("TABLE");
        }
        let mut name = self.tokens.next()?;
        while self.tokens.peek().is_some_and(|it| it.is_mark('.')) {
            name = self.tokens.nth(1)?;
        }
        (is_about_table && matches!(name.kind, Kind::Word | Kind::Name))
            .then(|| name.text.to_lowercase())
    }

    fn read_statement(&mut self, verb: &Token, name: String) {
        let is_wanted = self.wanted.as_ref() == Some(&name);
        let found = self.tables.entry(name.clone()).or_insert_with(|| {
            let usual = USUAL.iter().find(|it| it.0 == name).or(is_wanted.then_some(&USUAL[0]));
            let columns = usual.and_then(|it| Columns::named(&Vec::from_iter(it.1.split(' '))));
            Found { fits: columns.is_some(), columns, ..Found::default() }
        });
        let mut statement =
            Statement { tokens: &mut self.tokens, found, line: verb.line, is_typed: self.is_typed };
        let read = match &*verb.text.to_uppercase() {
            "CREATE" => statement.create(),
            "COPY" => statement.copy(),
            "UPDATE" => {
                Err(anyhow!("line {}: this changes {name}. Run it, then export", verb.line))
            }
            _ => statement.insert(),
        };
        found.error = found.error.take().or(read.err());
    }

    fn choose(mut self) -> Option<Result<Table>> {
        self.tables.retain(|_, found| found.fits);
        let names = Vec::from_iter(self.tables.keys().cloned());
        let is_named = self.wanted.is_some();
        let choose = || {
            let name = match (self.wanted, &names[..]) {
                (Some(name), _) => name,
                (None, [only]) => only.clone(),
                _ if self.tables.contains_key(LEAF) => LEAF.into(),
                _ => bail!("several tables hold tags: {names:?}. Choose one with --table"),
            };
            let found = self.tables.remove(&name);
            let Found { mut table, error, .. } = found
                .with_context(|| format!("it has no table {name:?}; these hold tags: {names:?}"))?;
            let others = self.tables.keys().filter(|_| !is_named);
            table.warnings.extend(
                others.map(|it| format!("the table {it:?} is left out. --table chooses it")),
            );
            error.map_or(Ok(table), Err)
        };
        (is_named || !names.is_empty()).then(choose)
    }
}
