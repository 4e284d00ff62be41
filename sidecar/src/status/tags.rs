//! The tags' blocks and limits: a part of the status page, and the whole of Leaf's `/cache` and `/db`.

use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::{
    frame::{as_of, frame},
    overview::TagOverview,
};
use crate::ids::{IdService, Length};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tag {
    pub tag: String,
    /// `blocks`, `ordered`, `daily`, `monthly` or `yearly`.
    pub served: String,
    /// The first and last value of each block that this sidecar has yet to serve.
    pub in_hand: Vec<[String; 2]>,
    /// No sidecar has been given a higher value.
    pub reserved: Option<String>,
    /// Whether `reserved` is still below the tag's start.
    #[serde(default)]
    pub unused: bool,
    pub max_value: String,
    /// Why the tag's owner did not say what is reserved.
    pub error: Option<String>,
}

impl Tag {
    pub async fn all(service: &IdService) -> Vec<Self> {
        service.tags().await.into_iter().map(Self::of).collect()
    }

    fn of(TagOverview { tag, period, in_hand, reserved }: TagOverview) -> Self {
        let served = match period {
            Some(Length::Day) => "daily",
            Some(Length::Month) => "monthly",
            Some(Length::Year) => "yearly",
            None if tag.ordered => "ordered",
            None => "blocks",
        };
        Self {
            served: served.into(),
            in_hand: in_hand.iter().map(|it| [it.start(), it.end()].map(u64::to_string)).collect(),
            reserved: reserved.as_ref().ok().map(u64::to_string),
            unused: reserved.as_ref().is_ok_and(|reserved| *reserved < tag.start),
            max_value: tag.max_value.to_string(),
            error: reserved.err().map(|error| error.to_string()),
            tag: tag.name,
        }
    }

    /// What is reserved, for people.
    pub fn reach(&self) -> Option<&str> {
        if self.unused { Some("nothing") } else { self.reserved.as_deref() }
    }

    pub fn blocks(&self) -> String {
        let blocks = self.in_hand.iter().map(|[first, last]| format!("{first}–{last}"));
        blocks.collect::<Vec<_>>().join(", ")
    }
}

/// A page of the tags alone.
pub async fn page(service: &IdService) -> String {
    let tags = Tag::all(service).await;
    frame("Segment tags", html! { main { (card(&tags)) footer { (as_of()) } } }).into_string()
}

pub fn card(tags: &[Tag]) -> Markup {
    html! {
        section.card {
            h2 { "Segment tags" }
            @if tags.is_empty() {
                p.quiet { "None are declared in " code { "spec.segments" } "." }
            } @else {
                table {
                    tr { th { "Tag" } th { "Served" } th { "In hand here" } th.number { "Reserved up to" } th.number { "Ends at" } }
                    @for tag in tags {
                        tr {
                            td { (tag.tag) }
                            td.quiet { (tag.served) }
                            td { (tag.blocks()) }
                            td.number {
                                @if let Some(reserved) = tag.reach() { (reserved) }
                                @if let Some(error) = &tag.error { span.bad title=(error) { "no answer" } }
                            }
                            td.number.quiet { (tag.max_value) }
                        }
                    }
                }
            }
        }
    }
}
