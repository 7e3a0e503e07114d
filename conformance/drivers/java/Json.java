import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** As much JSON as the driver protocol has: it reads no nested objects. */
final class Json {
  private final String line;
  private int at;

  private Json(String line) {
    this.line = line;
  }

  static Map<String, Object> parse(String line) {
    var parser = new Json(line);
    var fields = new HashMap<String, Object>();
    // Each turn starts at the opening brace or a comma.
    while (parser.next() != '}') {
      String name = (String) parser.value();
      parser.next();
      Object value = parser.value();
      if (value != null) {
        fields.put(name, value);
      }
    }
    return fields;
  }

  static String write(Object value) {
    if (value instanceof Map<?, ?> fields) {
      var out = new StringJoiner(",", "{", "}");
      for (var field : fields.entrySet()) {
        out.add(write(field.getKey()).concat(":").concat(write(field.getValue())));
      }
      return out.toString();
    }
    if (value instanceof List<?> items) {
      var out = new StringJoiner(",", "[", "]");
      for (Object item : items) {
        out.add(write(item));
      }
      return out.toString();
    }
    return value instanceof String text ? quote(text) : String.valueOf(value);
  }

  private static String quote(String text) {
    var out = new StringBuilder("\"");
    for (char unit : text.toCharArray()) {
      if (unit < ' ' || unit > '~' || unit == '"' || unit == '\\') {
        out.append("\\u").append(Integer.toHexString(0x10000 | unit), 1, 5);
      } else {
        out.append(unit);
      }
    }
    return out.append('"').toString();
  }

  private char next() {
    while (line.charAt(at) == ' ') {
      at++;
    }
    return line.charAt(at++);
  }

  private Object value() {
    char first = next();
    if (first == '"') {
      return text();
    }
    if (first == '[') {
      return texts();
    }
    int start = at - 1;
    while (", }".indexOf(line.charAt(at)) < 0) {
      at++;
    }
    String word = line.substring(start, at);
    return switch (word) {
      case "null" -> null;
      case "true", "false" -> Boolean.valueOf(word);
      default -> Double.valueOf(word);
    };
  }

  private List<String> texts() {
    var texts = new ArrayList<String>();
    for (char mark; (mark = next()) != ']'; ) {
      if (mark == '"') {
        texts.add(text());
      }
    }
    return texts;
  }

  private String text() {
    var text = new StringBuilder();
    for (char unit; (unit = line.charAt(at++)) != '"'; ) {
      text.append(unit == '\\' ? escaped() : unit);
    }
    return text.toString();
  }

  private char escaped() {
    char letter = line.charAt(at++);
    if (letter == 'u') {
      at += 4;
      return (char) Integer.parseInt(line, at - 4, at, 16);
    }
    int known = "bfnrt".indexOf(letter);
    return known < 0 ? letter : "\b\f\n\r\t".charAt(known);
  }
}
