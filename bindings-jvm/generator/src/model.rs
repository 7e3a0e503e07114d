//! The part of uniffi's interface model that the glue supports.
//!
//! Scalars cross as JNI primitives. A call's other arguments share one byte array, and any other
//! result is one too, in the format of `wire.rs` and `Wire.java`.

use anyhow::{Result, bail};
use uniffi_meta::{Metadata, Type};

pub struct Interface {
    pub records: Vec<Record>,
    pub functions: Vec<Function>,
}

pub struct Record {
    pub name: String,
    pub doc: String,
    pub fields: Vec<Slot>,
}

pub struct Function {
    pub name: String,
    pub doc: String,
    pub arguments: Vec<Slot>,
    pub result: Option<Shape>,
    pub throws: bool,
}

/// A field or an argument.
pub struct Slot {
    pub name: String,
    pub shape: Shape,
}

pub enum Shape {
    /// A primitive, by its names in Rust, in Java, and boxed in Java.
    Scalar(&'static str, &'static str, &'static str),
    Text,
    Blob,
    Record(String),
    Optional(Box<Shape>),
    List(Box<Shape>),
}

impl Interface {
    pub fn parse(udl: &str) -> Result<Self> {
        let mut interface = Self { records: Vec::new(), functions: Vec::new() };
        for item in uniffi_udl::parse_udl(udl, "dlock_jvm")?.items {
            match item {
                Metadata::Record(record) => {
                    let fields = record.fields.iter().map(|it| Slot::new(&it.name, &it.ty));
                    interface.records.push(Record {
                        name: record.name,
                        doc: one_line(record.docstring.as_deref()),
                        fields: fields.collect::<Result<_>>()?,
                    });
                }
                Metadata::Func(function) if !function.is_async => {
                    let arguments = function.inputs.iter().map(|it| Slot::new(&it.name, &it.ty));
                    interface.functions.push(Function {
                        name: function.name,
                        doc: one_line(function.docstring.as_deref()),
                        arguments: arguments.collect::<Result<_>>()?,
                        result: function.return_type.as_ref().map(Shape::new).transpose()?,
                        throws: function.throws.is_some(),
                    });
                }
                Metadata::Enum(_) => {}
                _ => bail!("objects, callbacks and async functions are not supported"),
            }
        }
        Ok(interface)
    }
}

impl Function {
    /// The arguments that cross as primitives, and those that are packed.
    pub fn split(&self) -> (Vec<&Slot>, Vec<&Slot>) {
        self.arguments.iter().partition(|slot| slot.shape.is_scalar())
    }

    pub fn packed_result(&self) -> Option<&Shape> {
        self.result.as_ref().filter(|shape| !shape.is_scalar())
    }
}

impl Slot {
    fn new(name: &str, declared: &Type) -> Result<Self> {
        Ok(Self { name: name.to_owned(), shape: Shape::new(declared)? })
    }
}

impl Shape {
    fn new(declared: &Type) -> Result<Self> {
        Ok(match declared {
            Type::Boolean => Self::Scalar("bool", "boolean", "Boolean"),
            Type::Int32 => Self::Scalar("i32", "int", "Integer"),
            Type::Int64 => Self::Scalar("i64", "long", "Long"),
            Type::Float64 => Self::Scalar("f64", "double", "Double"),
            Type::String => Self::Text,
            Type::Bytes => Self::Blob,
            Type::Record { name, .. } => Self::Record(name.clone()),
            Type::Optional { inner_type } => Self::Optional(Self::new(inner_type)?.into()),
            Type::Sequence { inner_type } => Self::List(Self::new(inner_type)?.into()),
            other => bail!("the type {other:?} is not supported"),
        })
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar(..))
    }
}

fn one_line(doc: Option<&str>) -> String {
    doc.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Renders each item, with `separator` between them.
pub fn join<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    render: impl FnMut(T) -> String,
) -> String {
    items.into_iter().map(render).collect::<Vec<_>>().join(separator)
}
