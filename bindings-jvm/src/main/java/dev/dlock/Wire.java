package dev.dlock;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The format of packed values, which {@code wire.rs} describes. */
final class Wire {
  private Wire() {}

  static final class Reader {
    private final ByteBuffer buffer;

    Reader(byte[] bytes) {
      buffer = ByteBuffer.wrap(bytes);
    }

    boolean bool() {
      return buffer.get() != 0;
    }

    int i32() {
      return buffer.getInt();
    }

    long i64() {
      return buffer.getLong();
    }

    double f64() {
      return buffer.getDouble();
    }

    byte[] blob() {
      var bytes = new byte[i32()];
      buffer.get(bytes);
      return bytes;
    }

    String text() {
      return new String(blob(), UTF_8);
    }

    <T> List<T> list(Supplier<T> item) {
      int count = i32();
      var items = new ArrayList<T>(count);
      while (items.size() < count) {
        items.add(item.get());
      }
      return items;
    }
  }

  static final class Writer {
    private ByteBuffer buffer = ByteBuffer.allocate(96);

    void bool(boolean value) {
      room(1).put((byte) (value ? 1 : 0));
    }

    void i32(int value) {
      room(Integer.BYTES).putInt(value);
    }

    void i64(long value) {
      room(Long.BYTES).putLong(value);
    }

    void f64(double value) {
      room(Double.BYTES).putDouble(value);
    }

    void blob(String what, byte[] value) {
      i32(Arguments.required(what, value).length);
      room(value.length).put(value);
    }

    void text(String what, String value) {
      blob(what, Arguments.utf8(what, value));
    }

    /** Writes whether there is a value, which the caller then writes. */
    boolean present(Object value) {
      bool(value != null);
      return value != null;
    }

    /** Writes how many items there are, which the caller then writes. */
    <T> List<T> counted(List<T> items) {
      i32(items.size());
      return items;
    }

    /** What has been written, and perhaps some padding that no reader reaches. */
    byte[] bytes() {
      return buffer.array();
    }

    private ByteBuffer room(int bytes) {
      if (buffer.remaining() < bytes) {
        buffer = ByteBuffer.allocate(2 * buffer.capacity() + bytes).put(buffer.flip());
      }
      return buffer;
    }
  }
}
