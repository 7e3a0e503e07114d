//! The format of packed values, which `Wire.java` shares.
//!
//! Numbers are big-endian. Text (UTF-8), bytes and lists follow their length, and an optional
//! value a flag.

/// A value that can cross in a byte array. Both sides are generated from one declaration, so
/// malformed input is a bug, and `read` panics on it.
pub trait Wire {
    fn read(input: &mut &[u8]) -> Self;
    fn write(&self, output: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn read(input: &mut &[u8]) -> Self {
                let (bytes, rest) = input.split_first_chunk().expect("a whole number");
                *input = rest;
                Self::from_be_bytes(*bytes)
            }

            fn write(&self, output: &mut Vec<u8>) {
                output.extend(self.to_be_bytes());
            }
        }
    )*};
}

numbers!(u8, i32, i64, f64);

impl Wire for bool {
    fn read(input: &mut &[u8]) -> Self {
        u8::read(input) != 0
    }

    fn write(&self, output: &mut Vec<u8>) {
        u8::from(*self).write(output);
    }
}

/// A length, which crosses as a Java `int`.
impl Wire for usize {
    fn read(input: &mut &[u8]) -> Self {
        i32::read(input).try_into().expect("a length is not negative")
    }

    fn write(&self, output: &mut Vec<u8>) {
        i32::try_from(*self).expect("a length fits an int").write(output);
    }
}

impl Wire for String {
    fn read(input: &mut &[u8]) -> Self {
        let length = usize::read(input);
        let bytes = input.split_off(..length).expect("a whole text");
        str::from_utf8(bytes).expect("Java sends UTF-8").to_owned()
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.len().write(output);
        output.extend(self.as_bytes());
    }
}

impl<T: Wire> Wire for Option<T> {
    fn read(input: &mut &[u8]) -> Self {
        bool::read(input).then(|| T::read(input))
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.is_some().write(output);
        self.iter().for_each(|value| value.write(output));
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn read(input: &mut &[u8]) -> Self {
        (0..usize::read(input)).map(|_| T::read(input)).collect()
    }

    fn write(&self, output: &mut Vec<u8>) {
        self.len().write(output);
        self.iter().for_each(|item| item.write(output));
    }
}
