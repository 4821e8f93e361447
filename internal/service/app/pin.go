package app

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/spillway/spillway/internal/base/httpx"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler"
)

// pin takes its count and expiry from the query, or from a body such as {"workers": 8, "for": "2h"}.
func (a *App) pin(w http.ResponseWriter, r *http.Request) {
	body := struct {
		Workers json.Number `json:"workers"`
		For     string      `json:"for"`
	}{json.Number(r.URL.Query().Get("workers")), r.URL.Query().Get("for")}
	if !readBody(w, r, &body, `{"workers": 8, "for": "2h"}`) {
		return
	}
	workers, countErr := setting.Int("workers", body.Workers.String())
	if countErr != nil || workers < 0 {
		countErr = setting.Invalid("workers", body.Workers, "a count of 0 or more")
	}
	d, timeErr := expiry(body.For)
	if err := cmp.Or(countErr, timeErr); err != nil {
		httpx.Error(w, http.StatusBadRequest, err.Error())
		return
	}
	name := chi.URLParam(r, "name")
	if err := a.scaler.Pin(r.Context(), name, workers, d); err != nil {
		refuseChange(w, err)
		return
	}
	reply := map[string]string{"status": "pinned"}
	for _, st := range a.scaler.Status() {
		if st.Name == name && st.Workers != workers {
			reply["note"] = whyNotAtPin(st)
		}
	}
	httpx.JSON(w, http.StatusOK, reply)
}

// whyNotAtPin keeps a person from leaving in the belief that the workers are there.
func whyNotAtPin(st scaler.Status) string {
	why := "spillway status shows its progress"
	switch {
	case st.ProviderError != "":
		why = "the provider failed (" + st.ProviderError + ")"
	case st.Hold != nil:
		why = st.Hold.Reason
	case st.BudgetHold != nil:
		why = st.BudgetHold.Reason
	}
	return fmt.Sprintf("The count is %d so far: %s.", st.Workers, why)
}
