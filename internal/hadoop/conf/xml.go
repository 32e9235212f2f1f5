package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"zkfc/internal/kept"
)

// Limits on one file together with all that it includes.
const (
	MaxFileSize     = 16 << 20
	MaxIncludes     = 1000
	MaxIncludeDepth = 16
	MaxElementDepth = 64
)

// reader reads one file and the files that it includes.
type reader struct {
	dir      string
	assign   func(entry)
	size     int
	includes int
}

func (r *reader) readFile(path string, includeDepth int) error {
	data, err := kept.ReadFile(path, MaxFileSize-r.size+1)
	if err != nil {
		return err
	}
	r.size += len(data)
	if r.size > MaxFileSize {
		return fmt.Errorf("%s: larger than the limit of %d bytes, included files counted", path, MaxFileSize)
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // The declaration was legible, so this is decoded already.
		}
		return charset.NewReaderLabel(label, input)
	}
	d := document{reader: r, decoder: decoder, path: path, includeDepth: includeDepth}
	if err := d.parse(); err != nil {
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return fmt.Errorf("%s:%d: malformed XML: %s", path, syntax.Line, syntax.Msg)
		}
		return fmt.Errorf("%s: %w", d.position(), err)
	}
	return nil
}

// document is the state of parsing one file. Like Hadoop, it goes by local
// element names wherever they stand, and ignores namespaces.
type document struct {
	*reader
	decoder      *xml.Decoder
	path         string
	includeDepth int

	depth    int
	sawRoot  bool
	property entry
	text     []byte
	missing  string // The href of the open include, if its target is absent.
}

func (d *document) position() string {
	line, _ := d.decoder.InputPos()
	return fmt.Sprintf("%s:%d", d.path, line)
}

func (d *document) parse() error {
	for {
		token, err := d.decoder.Token()
		if errors.Is(err, io.EOF) {
			if !d.sawRoot {
				return errors.New("no <configuration> element")
			}
			return nil
		}
		switch t := token.(type) {
		case xml.StartElement:
			err = d.start(t)
		case xml.EndElement:
			err = d.end(t.Name.Local)
		case xml.CharData:
			d.text = append(d.text, t...)
		}
		if err != nil {
			return err
		}
	}
}

func (d *document) start(element xml.StartElement) error {
	if d.depth == 0 && d.sawRoot {
		return fmt.Errorf("<%s> stands after the end of <configuration>", element.Name.Local)
	}
	d.sawRoot = true
	d.depth++
	if d.depth > MaxElementDepth {
		return fmt.Errorf("elements are nested more than %d deep", MaxElementDepth)
	}
	switch element.Name.Local {
	case "property":
		d.property = entry{source: d.position()}
		d.property.key, _ = attribute(element, "name")
		d.property.text, d.property.set = attribute(element, "value")
		final, _ := attribute(element, "final")
		d.property.final = final == "true"
	case "name", "value", "final":
		d.text = d.text[:0]
	case "include":
		d.missing = ""
		if href, ok := attribute(element, "href"); ok {
			return d.include(href)
		}
	case "fallback":
		if d.missing == "" {
			d.depth--
			return d.decoder.Skip()
		}
		d.missing = ""
	}
	return nil
}

func (d *document) end(name string) error {
	d.depth--
	switch name {
	case "name":
		if len(d.text) > 0 {
			d.property.key = trim(string(d.text))
		}
	case "value":
		if len(d.text) > 0 {
			d.property.text, d.property.set = string(d.text), true
		}
	case "final":
		d.property.final = string(d.text) == "true"
	case "property":
		if d.property.key != "" {
			d.property.key = currentName(d.property.key)
			d.assign(d.property)
		}
	case "include":
		if d.missing != "" {
			return fmt.Errorf("the included file %q does not exist, and there is no <xi:fallback>", d.missing)
		}
	}
	return nil
}

func (d *document) include(href string) error {
	d.includes++
	if d.includes > MaxIncludes {
		return fmt.Errorf("more than %d includes", MaxIncludes)
	}
	if d.includeDepth == MaxIncludeDepth {
		return fmt.Errorf("includes are nested more than %d deep; does %q include itself?", MaxIncludeDepth, href)
	}
	path := href
	if u, err := url.Parse(href); err == nil && u.Scheme != "" {
		if u.Scheme != "file" {
			return fmt.Errorf("cannot include %q: only local files can be included", u.Redacted())
		}
		path = u.Path + u.Opaque
	}
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(filepath.Dir(d.path), path)}
		if d.dir != "" { // Hadoop tries its classpath first, which starts here.
			candidates = append([]string{filepath.Join(d.dir, path)}, candidates...)
		}
	}
	for _, candidate := range candidates {
		if _, err := kept.Stat(candidate); !errors.Is(err, os.ErrNotExist) {
			return d.readFile(candidate, d.includeDepth+1)
		}
	}
	d.missing = href
	return nil
}

func attribute(element xml.StartElement, name string) (string, bool) {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value, true
		}
	}
	return "", false
}
