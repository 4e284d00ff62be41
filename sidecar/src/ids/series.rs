//! Series: numbers that count from 1 for each key and period, with their texts.

use std::time::Duration;

use pawl_protocol::{
    Key, Period, Table, TagId,
    series::{self, Date, Series},
    settings::Tag,
};

use super::{
    IdService,
    period::{self, Length},
};
use crate::{
    error::{Cause, Error, quoted},
    metrics::{Kind, Subject},
    routing::Call,
};

/// A value of a series.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Numbered {
    /// The key's number.
    pub value: u64,
    /// The day, month or year that it counts within, if the series starts over.
    pub period: Option<String>,
    /// The number in the series' format.
    pub text: String,
}

impl IdService {
    /// A key's next value in a declared series.
    pub async fn series(
        &self,
        name: &str,
        key: &str,
        deadline: Option<Duration>,
    ) -> Result<Numbered, Error> {
        Key::parse(key.as_bytes())?;
        self.metrics().note_calls(Kind::Series, 1);
        self.metrics().hottest.note(1, |_| Some(Subject::Tag(name)));
        let numbered = self.number_while_declared(name, key, deadline).await;
        numbered.inspect_err(|error| self.metrics().note_error(error))
    }

    async fn number_while_declared(
        &self,
        name: &str,
        key: &str,
        deadline: Option<Duration>,
    ) -> Result<Numbered, Error> {
        let tag_name = series::tag_name(name);
        let id = TagId::of(&tag_name);
        let table = self.table_of(id, deadline).await?;
        let undeclared = || {
            let message = format!("there is no series {}; add it to spec.series", quoted(name));
            Error::caused(Cause::Undeclared, message)
        };
        let tag = table.tag(id).filter(|tag| tag.name == tag_name);
        let (tag, series) = tag.zip(table.series(id)).ok_or_else(undeclared)?;
        let numbered = self.number(&table, (tag, series), key, deadline);
        self.unless_removed(id, numbered).await.ok_or_else(undeclared)?
    }

    async fn number(
        &self,
        table: &Table,
        (tag, series): (&Tag, &Series),
        key: &str,
        deadline: Option<Duration>,
    ) -> Result<Numbered, Error> {
        // Unique: the clock is read once, so a text's date is in the period of its value.
        let today = period::today(&series.time_zone)?;
        let (period, name) = Length::of(table, tag).map(|length| length.around(today)).unzip();
        let counter =
            self.router.shape.place_in_series(tag.id(), key, period.unwrap_or(Period::ALWAYS));
        let stride = table.extension().later.stride(tag.id());
        let mut calls = [Call::placed(counter, stride.step())];
        self.router.run(&mut calls, deadline).await;
        let span = calls[0].outcome()?;
        let value = stride.within(span.first..=span.last).next().expect("a stride holds a value");

        let [year, month, day, day_of_year] =
            [today.year(), today.month().into(), today.day().into(), today.day_of_year()]
                .map(i16::unsigned_abs);
        let text = series.format.text(key, Date::new(year, month, day, day_of_year), value);
        let ended = || Error::caused(Cause::OutOfRange, format!("%y cannot show the year {year}"));
        Ok(Numbered { value, period: name, text: text.ok_or_else(ended)? })
    }
}
