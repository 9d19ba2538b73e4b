//! JSON that is written as it is made, so that a result of millions of states is never held as
//! text. serde_json spells the scalars; it cannot do the rest, as it turns infinity into `null`.

use std::io::{self, Write};

use chain_core::{States, Weights};

const FLUSH_BYTES: usize = 1 << 16;

/// Where values go. The first failure to write is kept, and ends every list and map.
pub struct Sink<'a> {
    buffer: Vec<u8>,
    target: &'a mut dyn Write,
    status: io::Result<()>,
    omit_bulk: bool,
}

impl Sink<'_> {
    fn scalar(&mut self, value: &(impl serde::Serialize + ?Sized)) {
        if let Err(error) = serde_json::to_writer(&mut self.buffer, value) {
            self.status = Err(error.into());
        }
    }

    fn flush(&mut self) {
        if self.status.is_ok() {
            self.status = self.target.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    /// Comes before each item of a list, map or object.
    fn separate(&mut self, is_first: bool) {
        if !is_first {
            self.buffer.push(b',');
        }
        if self.buffer.len() >= FLUSH_BYTES {
            self.flush();
        }
    }

    fn enclose<I: IntoIterator>(
        &mut self,
        [open, close]: [u8; 2],
        items: I,
        mut write: impl FnMut(&mut Self, I::Item),
    ) {
        self.buffer.push(open);
        for (index, item) in items.into_iter().enumerate() {
            self.separate(index == 0);
            if self.status.is_err() {
                break;
            }
            write(self, item);
        }
        self.buffer.push(close);
    }

    fn entry(&mut self, key: impl Key, value: impl Value) {
        key.write(self);
        self.buffer.push(b':');
        value.write(self);
    }
}

/// Writes one object and a line break. `omit_bulk` leaves out every [`Object::bulk`] field.
pub fn write_document(
    target: &mut dyn Write,
    omit_bulk: bool,
    fields: impl FnOnce(&mut Object),
) -> io::Result<()> {
    let mut sink = Sink { buffer: Vec::new(), target, status: Ok(()), omit_bulk };
    object(fields).write(&mut sink);
    sink.buffer.push(b'\n');
    sink.flush();
    sink.status.and_then(|()| sink.target.flush())
}

/// An object under way. Its keys keep the order in which they are added.
pub struct Object<'s, 'a> {
    sink: &'s mut Sink<'a>,
    is_empty: bool,
}

impl Object<'_, '_> {
    pub fn field(&mut self, key: &str, value: impl Value) {
        self.sink.separate(std::mem::take(&mut self.is_empty));
        self.sink.entry(key, value);
    }

    /// A field that grows with the input, and so is left out when `-o` takes the result.
    pub fn bulk(&mut self, key: &str, value: impl Value) {
        if !self.sink.omit_bulk {
            self.field(key, value);
        }
    }
}

/// What can stand in JSON. `None` and NaN are `null`, and infinity is `"Infinity"`.
pub trait Value {
    fn write(self, sink: &mut Sink);
}

/// A value that is always written as a string.
pub trait Key: Value {}

impl Key for &str {}
impl Key for String {}
impl Key for Name<'_> {}

macro_rules! scalar_values {
    ($($scalar:ty),*) => {$(
        impl Value for $scalar {
            fn write(self, sink: &mut Sink) {
                sink.scalar(&self);
            }
        }
    )*};
}

scalar_values!(bool, u32, u64, u128, usize, &str, String);

impl Value for f64 {
    fn write(self, sink: &mut Sink) {
        match self {
            f64::INFINITY => sink.scalar("Infinity"),
            f64::NEG_INFINITY => sink.scalar("-Infinity"),
            _ => sink.scalar(&self),
        }
    }
}

impl<V: Value> Value for Option<V> {
    fn write(self, sink: &mut Sink) {
        match self {
            Some(value) => value.write(sink),
            None => sink.scalar(&()),
        }
    }
}

impl<V: Value + Copy> Value for &[V] {
    fn write(self, sink: &mut Sink) {
        list(self.iter().copied()).write(sink);
    }
}

/// The name of the state at an index.
#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a States, pub usize);

impl Value for Name<'_> {
    fn write(self, sink: &mut Sink) {
        let Self(states, index) = self;
        match states.first_number() {
            // This spares a string for each of millions of states.
            Some(first) => sink.enclose(*b"\"\"", [first + index], |sink, n| sink.scalar(&n)),
            None => sink.scalar(&states.name(index)),
        }
    }
}

struct Deferred<F>(F);

impl<F: FnOnce(&mut Sink)> Value for Deferred<F> {
    fn write(self, sink: &mut Sink) {
        self.0(sink);
    }
}

/// `{...}`, with the fields that the closure adds.
pub fn object(fields: impl FnOnce(&mut Object)) -> impl Value {
    Deferred(|sink: &mut Sink| {
        sink.buffer.push(b'{');
        fields(&mut Object { sink, is_empty: true });
        sink.buffer.push(b'}');
    })
}

/// `[value, ...]`
pub fn list(items: impl IntoIterator<Item: Value>) -> impl Value {
    Deferred(|sink: &mut Sink| sink.enclose(*b"[]", items, |sink, item| item.write(sink)))
}

/// `{key: value, ...}`
pub fn map(entries: impl IntoIterator<Item = (impl Key, impl Value)>) -> impl Value {
    Deferred(|sink: &mut Sink| {
        sink.enclose(*b"{}", entries, |sink, (key, value)| sink.entry(key, value));
    })
}

/// `[state, ...]`, from indices.
pub fn names(states: &States, indices: impl IntoIterator<Item = usize>) -> impl Value {
    list(indices.into_iter().map(|index| Name(states, index)))
}

/// `{state: value, ...}`, from pairs of an index and a value.
pub fn by_state(
    states: &States,
    entries: impl IntoIterator<Item = (usize, impl Value)>,
) -> impl Value {
    map(entries.into_iter().map(|(index, value)| (Name(states, index), value)))
}

/// `{state: value, ...}`, from one value for each state.
pub fn all_states(states: &States, values: &[impl Value + Copy]) -> impl Value {
    by_state(states, values.iter().copied().enumerate())
}

/// `{from: {to: value}}`, without the zeros.
pub fn matrix(states: &States, weights: &Weights) -> impl Value {
    by_state(states, weights.rows().map(|row| by_state(states, row.iter())).enumerate())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(omit_bulk: bool, fields: impl FnOnce(&mut Object)) -> String {
        let mut bytes = Vec::new();
        write_document(&mut bytes, omit_bulk, fields).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn keys_keep_their_order_and_odd_values_stay_json() {
        let written = text(false, |json| {
            json.field("z", list([0.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]));
            json.bulk("a", map([("\"\n", None), ("b", Some(1u64))]));
            json.field("empty", object(|_| {}));
        });
        let expected =
            r#"{"z":[0.1,"Infinity","-Infinity",null],"a":{"\"\n":null,"b":1},"empty":{}}"#;
        assert_eq!(written.trim_end(), expected);
    }

    #[test]
    fn bulk_is_left_out_on_request() {
        let written = text(true, |json| {
            json.bulk("many", list(0..9u32));
            json.field("one", true);
        });
        assert_eq!(written, "{\"one\":true}\n");
    }

    #[test]
    fn a_failed_write_ends_an_endless_list() {
        let mut full: &mut [u8] = &mut [0; 16];
        assert!(write_document(&mut full, false, |json| json.field("n", list(0u64..))).is_err());
    }
}
