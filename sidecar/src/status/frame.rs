//! The HTML around every page. The style sheet is the only text that is not escaped.

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn frame(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Pawl" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    }
}
