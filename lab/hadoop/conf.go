package hadoop

import (
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// WriteXML writes properties as a Hadoop configuration file.
func WriteXML(path string, properties map[string]string) error {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		file.Properties = append(file.Properties, property{name, properties[name]})
	}
	data, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(xml.Header+string(data)+"\n"), 0o644)
}

// WriteLog4j makes programs run on confDir log to stderr from level up. The
// system property lab.log.level overrides it.
func WriteLog4j(confDir, level string) error {
	return os.WriteFile(filepath.Join(confDir, "log4j.properties"), []byte("lab.log.level="+level+`
log4j.rootLogger=${lab.log.level},stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
`), 0o644)
}
