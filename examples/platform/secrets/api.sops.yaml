payment_key: ENC[AES256_GCM,data:/LaWwiCXYL3CY9cCybD/aQY44QnqVkZPvuM=,iv:EIv0YVo6lydRkvzs4bGgVfXoELG3zOY22/fhSidG13I=,tag:LBUPxjVbx8AEjf2z5aCFrw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAwdFRLTy9mbjlHK0JsUHdK
            NFB0eElSYVpVWjRqR0VmQkZkVjdlUU95V1hJCittb2h0OTVNUnI3d1pRWUJTbDYy
            V1ZEWGNKdkhhNkVRN1dmNEZxUmdISE0KLS0tIDVVZG9RS2JZbWwxOFhVT0JFT21k
            UzgvNS9tSFpyR1RkTU5UUTVFSWVpTVkKhK2n53TVjS48mdvTt7J5HikqG4MxG+a2
            XSjmPN4jlW6xLTXlnvOh/az+jYT0RsvHmaTAzX8WBtMHxA/wSBSrbA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age12vwzcjchqg2qc8wx644kuqdwf8wf94q553ylxjug34vsydw2tdvq44mw8u
    lastmodified: "2026-12-29T09:39:49Z"
    mac: ENC[AES256_GCM,data:UopFUrDpnbP3X7dB1sRSYqg7+42bwHf6c2etDVlbPqjryQmKUntR4IscRxhNNbjLtolfD6/usI7zzwu7LnYM8+GYK+vau3CQ66sc5nbiQI1fHXKThqJ8fww7l1/C2/HoLfio+TfLct4TrX/iaT1YmbD88taGW6SY5R1uGvNkGCM=,iv:8Hlp6xtbHbSI7UVmmedM/XAgCK66SUv+ttK+ErvAkTE=,tag:j64Mn08AQBdfBtUaURStUg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
