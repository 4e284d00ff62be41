//! Which keys, tags and callers the most calls have come for lately, from a sample of the calls.

use std::{
    cell::Cell,
    net::IpAddr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use pawl_api::{accept, clock, spelling};
use pawl_protocol::{Key, Moment, settings::MAX_NAME_BYTES};

/// One call in so many is looked at. A prime, so that few patterns of calls are in step with it.
const STRIDE: usize = 251;
/// How many of each kind are followed. Whatever has a larger share than one of these is among them.
const FOLLOWED: usize = 64;
const HALF_LIFE: Duration = Duration::from_secs(60);

thread_local! {
    /// How many calls on this thread come before the next one that is looked at.
    static UNTIL_SAMPLE: Cell<usize> = const { Cell::new(0) };
}

/// What a call is for.
pub enum Subject<'a> {
    Key(Key),
    Tag(&'a str),
}

#[derive(Default)]
pub struct Hottest {
    /// Each with its text, once that has been seen.
    pub keys: Mutex<Tally<Key, Option<String>>>,
    pub tags: Mutex<Tally<String>>,
    pub callers: Mutex<Tally<IpAddr>>,
    pub shows_keys: AtomicBool,
}

impl Hottest {
    /// Notes so many calls of the present task's caller. `subject` describes one by its place.
    #[inline]
    pub fn note<'a>(&self, calls: usize, subject: impl Fn(usize) -> Option<Subject<'a>>) {
        let mut next = UNTIL_SAMPLE.get();
        while next < calls {
            self.sample(subject(next));
            next += STRIDE;
        }
        UNTIL_SAMPLE.set(next - calls);
    }

    #[cold]
    fn sample(&self, subject: Option<Subject>) {
        let now = clock::moment();
        if let Some(caller) = accept::caller() {
            self.callers.lock().add(now, caller);
        }
        match subject {
            Some(Subject::Key(key)) => self.sample_key(now, key),
            Some(Subject::Tag(name)) if name.len() <= MAX_NAME_BYTES => {
                self.tags.lock().add(now, name.into());
            }
            _ => {}
        }
    }

    fn sample_key(&self, now: Moment, key: Key) {
        let mut keys = self.keys.lock();
        let entry = keys.add(now, key);
        if !self.shows_keys.load(Relaxed) {
            return;
        }
        match key {
            Key::Uid(uid) => _ = entry.note.get_or_insert_with(|| uid.to_string()),
            Key::Text(hash) if entry.note.is_none() && entry.sure > 1 => spelling::want(hash),
            Key::Text(_) => {}
        }
        if let Some((hash, text)) = spelling::take()
            && let Some(entry) = keys.entries.iter_mut().find(|it| it.item == Key::Text(hash))
        {
            entry.note = Some(text);
        }
    }
}

/// The Space-Saving summary of Metwally, Agrawal and El Abbadi, with counts that fade.
pub struct Tally<T, Note = ()> {
    entries: Vec<Entry<T, Note>>,
    halved_at: Moment,
}

struct Entry<T, Note> {
    item: T,
    note: Note,
    /// With the count of the entry whose place it took.
    count: u64,
    /// Its own samples.
    sure: u64,
}

impl<T, Note> Default for Tally<T, Note> {
    fn default() -> Self {
        Self { entries: Vec::with_capacity(FOLLOWED), halved_at: clock::moment() }
    }
}

impl<T: PartialEq + Clone, Note: Default + Clone> Tally<T, Note> {
    fn add(&mut self, now: Moment, item: T) -> &mut Entry<T, Note> {
        self.fade(now);
        let place = self.entries.iter().position(|it| it.item == item).unwrap_or_else(|| {
            let count = self.make_room();
            self.entries.push(Entry { item, note: Note::default(), count, sure: 0 });
            self.entries.len() - 1
        });
        let entry = &mut self.entries[place];
        (entry.count, entry.sure) = (entry.count + 1, entry.sure + 1);
        entry
    }

    /// Returns the count of the entry that had to go, if one did.
    fn make_room(&mut self) -> u64 {
        let least = (0..self.entries.len()).min_by_key(|place| self.entries[*place].count);
        let least = least.filter(|_| self.entries.len() == FOLLOWED);
        least.map_or(0, |place| self.entries.swap_remove(place).count)
    }

    fn fade(&mut self, now: Moment) {
        let halvings = now.since(self.halved_at).as_secs() / HALF_LIFE.as_secs();
        if halvings > 0 {
            let faded = |count: u64| count >> halvings.min(63);
            self.entries.retain_mut(|it| {
                (it.count, it.sure) = (faded(it.count), faded(it.sure));
                it.count > 0
            });
            self.halved_at = now;
        }
    }

    /// Those with at least a hundredth of the samples, each with its percentage, the highest first.
    pub fn shares(&mut self, now: Moment) -> Vec<(T, Note, u64)> {
        self.fade(now);
        let all: u64 = self.entries.iter().map(|it| it.count).sum();
        self.entries.sort_by_key(|it| std::cmp::Reverse(it.sure));
        let repeated = self.entries.iter().filter(|it| it.sure > 1 && it.sure * 100 >= all);
        repeated.map(|it| (it.item.clone(), it.note.clone(), it.sure * 100 / all)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_key_stands_out_from_any_number_of_others_and_fades() {
        let (mut tally, now) = (Tally::<u64>::default(), clock::moment());
        for sample in 0..100_000 {
            tally.add(now, if sample % 20 == 7 { 7 } else { 100 + sample });
        }
        assert_eq!(tally.shares(now), [(7, (), 5)]);
        assert_eq!(tally.entries.len(), FOLLOWED);
        assert_eq!(tally.shares(now + 13 * HALF_LIFE), []);
    }
}
