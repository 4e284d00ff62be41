//! From `leaf_alloc`'s rows to `spec.segments`.

use std::{collections::HashMap, fmt, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use encoding_rs::Encoding;
use kube::Resource;
use pawl_operator::cluster::{Segment, SequenceCluster, SequenceClusterSpec};
use pawl_protocol::{HIGHEST_VALUE, settings::MAX_COUNT};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    number,
    read::{self, Row},
};
use crate::{input, output::Output, yaml::quoted};

/// Room for a dump that holds other tables too.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// The longest description that a SequenceCluster takes, in characters.
const MAX_DESCRIPTION: usize = 1024;

/// Print a SequenceCluster whose segments continue above Leaf's.
///
/// A running Leaf keeps reserving IDs after the export, so say whether it has stopped, or how much
/// room to leave it.
#[derive(clap::Args)]
pub struct Args {
    /// An export of the table leaf_alloc: mysqldump, `mysql -B`, the client's boxed table, or CSV.
    /// `-` is standard input.
    file: PathBuf,
    /// Every Leaf server had stopped before the export was made.
    #[arg(long, env = "PAWL_LEAF_STOPPED", conflicts_with = "headroom")]
    leaf_stopped: bool,
    /// Start each tag this far above its max_id: more than Leaf will still reserve.
    #[arg(long, env = "PAWL_HEADROOM", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    headroom: Option<u64>,
    /// The SequenceCluster's name.
    #[arg(long, env = "PAWL_NAME", default_value = "ids")]
    name: String,
    /// The file's encoding, such as gbk or windows-1252, if it has no byte order mark.
    #[arg(long, env = "PAWL_ENCODING", default_value = "utf-8", value_parser = encoding)]
    encoding: &'static Encoding,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("try gbk, big5, windows-1252 or utf-16le")
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        ensure!(
            self.leaf_stopped || self.headroom.is_some(),
            "a running Leaf keeps reserving IDs, which Pawl would then repeat. Stop Leaf before \
             the export and give --leaf-stopped, or give --headroom N to start N above it"
        );
        let rows = read::rows(&input::bytes(&self.file, MAX_FILE_BYTES)?, self.encoding);
        let segments = rows.and_then(|rows| segments(&rows, self.headroom.unwrap_or(0)));
        let segments = segments.with_context(|| self.file.display().to_string())?;
        output.print(&Document {
            api_version: SequenceCluster::api_version(&()).into(),
            kind: SequenceCluster::kind(&()).into(),
            metadata: json!({ "name": self.name }),
            spec: Spec { segments },
        })
    }
}

fn segments(rows: &[Row], headroom: u64) -> Result<Vec<Segment>> {
    ensure!(!rows.is_empty(), "leaf_alloc has no rows here");
    let mut spec = SequenceClusterSpec::default();
    let mut lines = HashMap::new();
    for row in rows {
        if let Some(line) = lines.insert(&row.tag, row.line) {
            bail!("line {}: the tag {:?} is on line {line} too. Keep one", row.line, row.tag);
        }
        let segment = segment(row, headroom, spec.max_value);
        spec.segments.push(segment.with_context(|| format!("line {}", row.line))?);
    }
    spec.settings()?;
    Ok(spec.segments)
}

fn segment(row: &Row, headroom: u64, usual_max: u64) -> Result<Segment> {
    ensure!(!row.tag.is_empty(), "biz_tag is empty");
    // Leaf's max_id is the first ID that it has not reserved.
    let start = number::read("max_id", &row.max_id, row.from_spreadsheet)?.saturating_add(headroom);
    ensure!(start <= HIGHEST_VALUE, "{:?} would start past the end of int64", row.tag);
    let mut segment = Segment {
        tag: row.tag.clone(),
        description: row.description.as_ref().map(|it| it.chars().take(MAX_DESCRIPTION).collect()),
        start: start.max(1),
        // Leaf counts to the end of int64, and a tag that has come this far will need to.
        max_value: (start > usual_max / 2).then_some(HIGHEST_VALUE),
        ..Segment::default()
    };
    if let Some(step) = &row.step {
        segment.block_size = number::read("step", step, false)?.clamp(1, MAX_COUNT.into()) as u32;
    }
    Ok(segment)
}

/// A SequenceCluster with nothing but its segments, so that the rest keeps its defaults.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    api_version: String,
    kind: String,
    metadata: Value,
    spec: Spec,
}

#[derive(Serialize)]
struct Spec {
    segments: Vec<Segment>,
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { api_version, kind, metadata, spec } = self;
        write!(f, "apiVersion: {api_version}\nkind: {kind}\n")?;
        write!(f, "metadata:\n  name: {}\nspec:\n  segments:", metadata["name"])?;
        for segment in &spec.segments {
            let Segment { tag, start, block_size, .. } = segment;
            write!(f, "\n    - {{tag: {}, start: {start}, blockSize: {block_size}", quoted(tag))?;
            if let Some(max_value) = segment.max_value {
                write!(f, ", maxValue: {max_value}")?;
            }
            if let Some(description) = &segment.description {
                write!(f, ", description: {}", quoted(description))?;
            }
            f.write_str("}")?;
        }
        Ok(())
    }
}
