//! From the rows of Leaf, tinyid or CosId to `spec.segments`.

use std::{collections::HashMap, fmt, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use encoding_rs::Encoding;
use kube::Resource;
use pawl_operator::cluster::{Segment, SequenceCluster, SequenceClusterSpec};
use pawl_protocol::{
    HIGHEST_VALUE,
    settings::{MAX_COUNT, MAX_STRIDE, Stride},
};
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
    /// An export of the table of Leaf, tinyid or CosId: mysqldump, pg_dump, what mysql or psql
    /// prints, or CSV. `-` is standard input.
    file: PathBuf,
    /// The table to read, if several in a dump hold tags.
    #[arg(long, env = "PAWL_TABLE", value_name = "NAME")]
    table: Option<String>,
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
        let bytes = input::bytes(&self.file, MAX_FILE_BYTES)?;
        let segments =
            read::table(&bytes, self.encoding, self.table.as_deref()).and_then(|table| {
                table.warnings.iter().for_each(|warning| output.warn(warning));
                segments(&table.rows, self.headroom.unwrap_or(0))
            });
        let segments = segments.with_context(|| self.file.display().to_string())?;
        output.print(&Document {
            api_version: SequenceCluster::api_version(&()).into(),
            kind: SequenceCluster::kind(&()).into(),
            metadata: json!({ "name": self.name }),
            spec: Spec { segments },
        })
    }
}

fn segments(rows: &[Row], headroom: u64) -> Result<Vec<Imported>> {
    ensure!(!rows.is_empty(), "the table has no rows here");
    let mut spec = SequenceClusterSpec::default();
    let (mut lines, mut imported) = (HashMap::new(), Vec::new());
    for row in rows {
        if let Some(line) = lines.insert(&row.tag, row.line) {
            bail!("line {}: the tag {:?} is on line {line} too. Keep one", row.line, row.tag);
        }
        let both = segment(row, headroom, spec.max_value).and_then(|it| Ok((it, stride(row)?)));
        let (segment, stride) = both.with_context(|| format!("line {}", row.line))?;
        spec.segments.push(segment.clone());
        imported.push(Imported {
            segment,
            stride: stride.map(Stride::step),
            offset: stride.map(Stride::offset),
        });
    }
    spec.settings()?;
    Ok(imported)
}

fn segment(row: &Row, headroom: u64, usual_max: u64) -> Result<Segment> {
    ensure!(!row.tag.is_empty(), "biz_tag is empty");
    let max_id = number::read("max_id", &row.max_id, row.from_spreadsheet)?;
    let start = max_id.saturating_add(row.is_max_used.into()).saturating_add(headroom);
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
    if let Some(most) = &row.random_step {
        let most = number::read("random_step", most, false)?.min(MAX_COUNT.into()) as u32;
        segment.random_increment = (most > 1).then_some(most);
    }
    Ok(segment)
}

fn stride(row: &Row) -> Result<Option<Stride>> {
    let read = |name, text: &Option<String>| text.as_ref().map(|it| number::read(name, it, false));
    let Some(delta @ 2..) = read("delta", &row.delta).transpose()? else { return Ok(None) };
    let remainder = read("remainder", &row.remainder).context("a delta needs its remainder")??;
    let both = delta.try_into().ok().zip(remainder.try_into().ok());
    let stride = both.and_then(|(delta, remainder)| Stride::new(delta, remainder));
    stride
        .map(Some)
        .with_context(|| format!("delta is at most {MAX_STRIDE}, and remainder is below it"))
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
    segments: Vec<Imported>,
}

#[derive(Serialize)]
struct Imported {
    #[serde(flatten)]
    segment: Segment,
    #[serde(skip_serializing_if = "Option::is_none")]
    stride: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { api_version, kind, metadata, spec } = self;
        write!(f, "apiVersion: {api_version}\nkind: {kind}\n")?;
        write!(f, "metadata:\n  name: {}\nspec:\n  segments:", metadata["name"])?;
        for Imported { segment, stride, offset } in &spec.segments {
            let Segment { tag, start, block_size, .. } = segment;
            write!(f, "\n    - {{tag: {}, start: {start}, blockSize: {block_size}", quoted(tag))?;
            for (name, value) in [
                ("maxValue", segment.max_value),
                ("randomIncrement", segment.random_increment.map(u64::from)),
                ("stride", stride.map(u64::from)),
                ("offset", offset.map(u64::from)),
            ] {
                value.iter().try_for_each(|value| write!(f, ", {name}: {value}"))?;
            }
            if let Some(description) = &segment.description {
                write!(f, ", description: {}", quoted(description))?;
            }
            f.write_str("}")?;
        }
        Ok(())
    }
}
