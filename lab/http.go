package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
)

const httpTimeout = 5 * time.Second

// httpClient uses no proxy, and keeps no connection that a fault could spoil.
var httpClient = &http.Client{Timeout: httpTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

func get(url string) (report int, body string, err error) {
	response, err := httpClient.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func getJSON(url string, into any) error {
	report, body, err := get(url)
	if err != nil {
		return err
	}
	if report != http.StatusOK {
		return fmt.Errorf("%s answers %d: %.200s", url, report, body)
	}
	return json.Unmarshal([]byte(body), into)
}

// Get fetches a path, such as "/metrics", from our controller.
func (n *Node) Get(path string) (report int, body string, err error) {
	return get("http://" + n.StatusAddr + path)
}

// Status decodes our controller's /status.
func (n *Node) Status(into any) error { return getJSON("http://"+n.StatusAddr+"/status", into) }

// JMX decodes one attribute of one of the NameNode's beans.
func (n *Node) JMX(bean, attribute string, into any) error {
	var answer struct{ Beans []map[string]json.RawMessage }
	url := fmt.Sprintf("http://%s/jmx?get=Hadoop:service=NameNode,name=%s::%s", n.HTTPAddr, bean, attribute)
	if err := getJSON(url, &answer); err != nil {
		return err
	}
	if len(answer.Beans) == 0 {
		return fmt.Errorf("%s has no bean %s yet", n.Name, bean)
	}
	return json.Unmarshal(answer.Beans[0][attribute], into)
}

// Ready returns nil if our controller says that it could take over now, and
// otherwise its reason.
func (n *Node) Ready() error {
	var report struct {
		Ready           bool
		Reason, Unready struct{ Sentence string }
	}
	if err := n.Status(&report); err != nil || report.Ready {
		return err
	}
	return fmt.Errorf("%s is not ready: %s", n.Name, cmp.Or(report.Unready.Sentence, report.Reason.Sentence))
}

// LastTakeover waits for our controller's report of a takeover.
func (n *Node) LastTakeover() (*status.Entry, error) {
	var report status.Status
	err := proc.WaitFor(n.Name+"'s report", proc.Patience, func() error {
		if err := n.Status(&report); err != nil {
			return err
		}
		if report.LastTakeover == nil {
			return errors.New("its status has no last_takeover")
		}
		return nil
	})
	return report.LastTakeover, err
}
